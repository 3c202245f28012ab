// The distance to an adapter, in a made-up sysfs.
#include "transport/fabric/adapter_distance.hpp"

#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

namespace starling::transport::fabric {
namespace {

TEST(FabricAdapterDistance, IsSummedOverTheCpusOnNodesWithAnyNumbers) {
  const std::filesystem::path sysfs = testing::TempDir() + "sysfs-" + std::to_string(::getpid());
  const auto write = [&](const char* path, const char* line) {
    std::filesystem::create_directories((sysfs / path).parent_path());
    std::ofstream(sysfs / path) << line << '\n';
  };
  write("devices/system/node/online", "0,8");
  write("devices/system/node/node0/cpulist", "0-1,4-5");
  write("devices/system/node/node0/distance", "10 40");
  write("devices/system/node/node8/cpulist", "2-3,6,7");
  write("devices/system/node/node8/distance", "40 10");
  write("class/infiniband/mlx5_0/device/numa_node", "0");
  write("class/infiniband/mlx5_1/device/numa_node", "-1");
  write("class/cxi/cxi0/device/numa_node", "8");

  EXPECT_EQ(adapter_distance("mlx5_0", {5}, sysfs), 10);
  EXPECT_EQ(adapter_distance("cxi0", {5}, sysfs), 40);
  EXPECT_EQ(adapter_distance("cxi0", {1, 2, 7}, sysfs), 60);
  EXPECT_EQ(adapter_distance("mlx5_1", {5}, sysfs), 0);
  EXPECT_EQ(adapter_distance("absent", {5}, sysfs), 0);
  std::filesystem::remove_all(sysfs);
}

}  // namespace
}  // namespace starling::transport::fabric
