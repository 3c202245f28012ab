#include "job/spawn_request.hpp"

#include <gtest/gtest.h>

#include "base/error.hpp"

namespace starling::job {
namespace {

TEST(SpawnRequest, KeepsEmptyAndOddWords) {
  const SpawnRequest request{~0ULL, {"", "-n", "a b\n", ""}, {"A=", "", "B=c=d"}, "/a folder", 027};
  EXPECT_EQ(SpawnRequest::decode(request.encode()), request);
}

TEST(SpawnRequest, RefusesWhatIsCutShort) {
  const std::string bytes = SpawnRequest{7, {"-n", "2"}, {}, "/", 0}.encode();
  for (std::size_t size = 0; size < bytes.size(); ++size) {
    EXPECT_THROW(SpawnRequest::decode(bytes.substr(0, size)), base::Error) << size;
  }
}

}  // namespace
}  // namespace starling::job
