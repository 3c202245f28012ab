#include "job/control_groups.hpp"

#include <gtest/gtest.h>

#include "shell.hpp"

namespace starling::job {
namespace {

TEST(MemoryLimit, IsTheTightestOnTheWayToTheRootWithTheSwapThatIsAllowed) {
  test::Shell files(R"(mkdir -p job/step/task free
                       echo 4000 >job/memory.max; echo 9000 >job/step/memory.max; echo max >job/step/task/memory.max
                       echo 50 >job/step/memory.swap.max; echo max >free/memory.max; echo 0 >free/memory.swap.max)");
  ASSERT_EQ(files.wait().exit_code, 0);
  EXPECT_EQ(memory_limit("0::/job/step/task\n", files.folder(), 0), 4000);
  EXPECT_EQ(memory_limit("0::/job/step/task\n", files.folder(), 700), 4050);
  EXPECT_EQ(memory_limit("0::/job\n", files.folder(), 700), 4700);
  EXPECT_EQ(memory_limit("0::/free\n", files.folder(), 700), std::nullopt);
  EXPECT_EQ(memory_limit("", files.folder(), 700), std::nullopt);
}

TEST(MemoryLimit, IsFoundInVersion1) {
  test::Shell files(R"(mkdir -p memory/job/step; cd memory; echo 9223372036854771712 >memory.limit_in_bytes
                       echo 4000 >job/memory.limit_in_bytes; echo 4100 >job/step/memory.memsw.limit_in_bytes)");
  ASSERT_EQ(files.wait().exit_code, 0);
  EXPECT_EQ(memory_limit("4:memory:/job\n3:cpu:/\n0::/\n", files.folder(), 700), 4700);
  EXPECT_EQ(memory_limit("4:memory:/job/step\n", files.folder(), 700), 4100);
  EXPECT_EQ(memory_limit("4:memory:/\n3:cpu:/job\n", files.folder(), 700), std::nullopt);
}

}  // namespace
}  // namespace starling::job
