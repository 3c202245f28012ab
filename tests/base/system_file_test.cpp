#include "base/system_file.hpp"

#include <gtest/gtest.h>

#include <random>

namespace starling::base {
namespace {

TEST(ParseNumber, ReadsAFractionAsFromCharsDoes) {
  constexpr std::string_view letters = "0123456789..eE+-- x,";
  std::mt19937 random(1);
  for (int trial = 0; trial < 20'000; ++trial) {
    std::string text(random() % 5, ' ');
    for (char& letter : text) letter = letters[random() % letters.size()];
    double number = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    const bool valid = error == std::errc{} && end == text.data() + text.size();
    ASSERT_EQ(parse_number<double>(text), valid ? std::optional(number) : std::nullopt) << '"' << text << '"';
  }
}

TEST(ParseNumber, RefusesWhatIsNotAFiniteFraction) {
  for (const char* text : {"inf", "nan", "1e999", "0x10"}) EXPECT_FALSE(parse_number<double>(text)) << text;
}

}  // namespace
}  // namespace starling::base
