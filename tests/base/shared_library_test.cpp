#include "base/shared_library.hpp"

#include <gtest/gtest.h>

namespace starling::base {
namespace {

TEST(SharedLibrary, IsFoundBySonameOnlyOnceItIsLoaded) {
  // This small library comes with glibc, and nothing links to it.
  constexpr const char* soname = "libBrokenLocale.so.1";
  EXPECT_FALSE(SharedLibrary::if_loaded(soname));
  const SharedLibrary loaded(soname);
  EXPECT_TRUE(SharedLibrary::if_loaded(soname));
  EXPECT_FALSE(SharedLibrary::if_loaded("libBrokenLocale.so"));
}

}  // namespace
}  // namespace starling::base
