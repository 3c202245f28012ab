#include "base/mapping.hpp"

#include <gtest/gtest.h>

namespace starling::base {
namespace {

TEST(MemoryFile, DoesNotTakeThePlaceOfAClosedStream) {
  const auto print_with_no_output = [] {
    ::close(STDOUT_FILENO);
    const Descriptor file = make_memory_file("test");
    ::_exit(::write(STDOUT_FILENO, "lost", 4) < 0 && extend_file(file, 0, 0) == 0 ? 0 : 1);
  };
  EXPECT_EXIT(print_with_no_output(), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace starling::base
