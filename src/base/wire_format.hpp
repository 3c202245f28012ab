// Numbers and text in the messages that pass between hosts. A number has 32 bits, high byte first, and text follows its
// size. Each `take` function removes a value from the front of the bytes, and throws an Error if there are too few.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace starling::base {

inline constexpr std::size_t wire_number_size = 4;

void put_number(std::string& bytes, std::int32_t number);
std::int32_t take_number(std::string_view& bytes);
/// Also throws unless the number is from 0 to `most`.
std::int32_t take_number_up_to(std::string_view& bytes, std::size_t most);

void put_long_number(std::string& bytes, std::uint64_t number);
std::uint64_t take_long_number(std::string_view& bytes);

void put_text(std::string& bytes, std::string_view text);
std::string_view take_text(std::string_view& bytes);

[[noreturn]] void fail_garbled();

}  // namespace starling::base
