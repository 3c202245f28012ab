#include <gtest/gtest.h>

#include "cli/doctor/analysis/folding.hpp"

namespace starling::cli::doctor {
namespace {

TEST(DoctorFolding, Ranges) {
  EXPECT_EQ(ranges_text({}), "");
  EXPECT_EQ(ranges_text({0, 1, 2, 5, 7, 8}), "0-2,5,7-8");
}

TEST(DoctorFolding, HostLists) {
  EXPECT_EQ(host_list({"n3", "n1", "n2", "n10"}), "n[1-3,10]");
  EXPECT_EQ(host_list({"n08", "n09", "n10", "n100"}), "n100,n[08-10]");
  EXPECT_EQ(host_list({"login", "n", "n1", "n1"}), "login,n,n1");
  EXPECT_EQ(host_list({"r1c01.site", "r1c02.site", "r2c01.site"}), "r1c[01-02].site,r2c01.site");
  EXPECT_EQ(host_list({"10.0.0.1", "42", "n99999999999999"}), "10.0.0.1,42,n99999999999999");
}

}  // namespace
}  // namespace starling::cli::doctor
