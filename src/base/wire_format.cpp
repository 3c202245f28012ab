#include "base/wire_format.hpp"

#include <utility>

#include "base/error.hpp"

namespace starling::base {

void put_number(std::string& bytes, std::int32_t number) {
  for (int shift = 24; shift >= 0; shift -= 8) bytes += static_cast<char>(number >> shift);
}

std::int32_t take_number(std::string_view& bytes) {
  if (bytes.size() < wire_number_size) fail_garbled();
  std::uint32_t number = 0;
  for (const unsigned char byte : bytes.substr(0, wire_number_size)) number = number << 8 | byte;
  bytes.remove_prefix(wire_number_size);
  return static_cast<std::int32_t>(number);
}

std::int32_t take_number_up_to(std::string_view& bytes, std::size_t most) {
  const std::int32_t number = take_number(bytes);
  if (number < 0 || std::cmp_greater(number, most)) fail_garbled();
  return number;
}

void put_long_number(std::string& bytes, std::uint64_t number) {
  put_number(bytes, static_cast<std::int32_t>(number >> 32));
  put_number(bytes, static_cast<std::int32_t>(number));
}

std::uint64_t take_long_number(std::string_view& bytes) {
  const std::uint64_t high = static_cast<std::uint32_t>(take_number(bytes));
  return high << 32 | static_cast<std::uint32_t>(take_number(bytes));
}

void put_text(std::string& bytes, std::string_view text) {
  put_number(bytes, static_cast<std::int32_t>(text.size()));
  bytes += text;
}

std::string_view take_text(std::string_view& bytes) {
  const auto size = static_cast<std::uint32_t>(take_number(bytes));
  if (size > bytes.size()) fail_garbled();
  const std::string_view text = bytes.substr(0, size);
  bytes.remove_prefix(size);
  return text;
}

void fail_garbled() { fail(ErrorClass::other, "its messages are garbled"); }

}  // namespace starling::base
