#include "base/setting.hpp"

#include <gtest/gtest.h>

#include <cstdlib>

#include "base/error.hpp"

namespace starling::base {
namespace {

enum class Shade : std::uint8_t { light, dark };
const Setting<Shade, 2> shade{"STARLING_TEST_SHADE", {"light", "dark"}, "How bright it is."};
const TextSetting motto{"STARLING_TEST_MOTTO", {"a saying"}, "What it says."};
const TextSetting crowd{"STARLING_TEST_CROWD", {"a positive whole number", is_positive_number, "3"}, "How many."};

TEST(Setting, IsTheFirstWordUnlessAnotherIsGiven) {
  ::unsetenv(shade.name);
  EXPECT_EQ(shade.read(), Shade::light);
  ::setenv(shade.name, "", 1);
  EXPECT_EQ(shade.read(), Shade::light);
  ::setenv(shade.name, "dark", 1);
  EXPECT_EQ(shade.read(), Shade::dark);
}

TEST(Setting, ABadValueIsAnErrorThatListsTheGoodOnes) {
  ::setenv(shade.name, "{grey}", 1);
  try {
    FAIL() << static_cast<int>(shade.read());
  } catch (const Error& error) {
    EXPECT_STREQ(error.what(), R"(STARLING_TEST_SHADE is "{grey}", but it must be one of: light, dark)");
  }
}

TEST(Setting, TextHasAFallbackAndMustFitItsForm) {
  ::setenv(crowd.name, "", 1);
  EXPECT_EQ(crowd.read(), "3");
  ::setenv(crowd.name, "12", 1);
  EXPECT_EQ(crowd.read(), "12");
  for (const char* value : {"0", "-1", "1.5", "2 ", "99999999999"}) {
    ::setenv(crowd.name, value, 1);
    EXPECT_THROW(static_cast<void>(crowd.read()), Error) << value;
  }
}

TEST(Setting, AWrittenValueCountsUntilItIsRead) {
  ::setenv(motto.name, "given", 1);
  EXPECT_EQ(motto.peek(), "given");
  EXPECT_TRUE(motto.write("written"));
  EXPECT_EQ(motto.read(), "written");
  EXPECT_FALSE(motto.write("late"));
  EXPECT_EQ(motto.peek(), "written");
}

}  // namespace
}  // namespace starling::base
