#include "launcher/options/text_file.hpp"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "base/system_file.hpp"

namespace starling::launcher {
namespace {

constexpr std::size_t largest_text_file = 32 << 20;
constexpr std::string_view blanks = " \t\v\f\r\n";

}  // namespace

std::string read_text_file(const std::string& path, std::string_view kind) {
  const std::string action = base::format("read the {} {}", kind, path);
  const base::Descriptor file(base::checked(::open(path.c_str(), O_RDONLY | O_CLOEXEC), action));
  std::string text;
  std::array<char, 65536> block;
  while (const ssize_t size = base::checked(::read(file.get(), block.data(), block.size()), action)) {
    text.append(block.data(), size);
    if (text.size() > largest_text_file) {
      fail(ErrorClass::arg, "the {} {} is larger than {} MiB", kind, path, largest_text_file >> 20);
    }
  }
  return text;
}

void for_each_raw_line(std::string_view text, std::string_view path,
                       const std::function<void(std::string_view line, int number)>& read) {
  if (text.find('\0') != std::string_view::npos) {
    fail(ErrorClass::arg, "{} is not plain text. If it is in UTF-16, save it as UTF-8", path);
  }
  constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
  if (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());

  for (int number = 1; !text.empty(); ++number) {
    const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
    text.remove_prefix(line.size());
    text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(text.size(), 1));
    try {
      read(line, number);
    } catch (const base::Error& error) {
      fail_at_line(path, number, error.what());
    }
  }
}

void for_each_line(std::string_view text, std::string_view path, const std::function<void(std::string_view)>& read) {
  for_each_raw_line(text, path, [&read](std::string_view line, int) {
    line = trimmed(base::take_field(line, '#'));
    if (!line.empty()) read(line);
  });
}

void fail_at_line(std::string_view path, int number, std::string_view cause) {
  fail(ErrorClass::arg, "{}, line {}: {}", path, number, cause);
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return lower;
}

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

std::vector<std::string_view> split_at_blanks(std::string_view text) {
  std::vector<std::string_view> words;
  while (!(text = trimmed(text)).empty()) {
    words.push_back(text.substr(0, text.find_first_of(blanks)));
    text.remove_prefix(words.back().size());
  }
  return words;
}

std::string in_quotes(std::string_view text) {
  constexpr std::size_t longest = 80;
  std::string shown;
  for (const unsigned char letter : text.substr(0, longest)) {
    shown += std::isprint(letter) != 0 ? std::string(1, static_cast<char>(letter)) : base::format("\\x{:02x}", letter);
  }
  return base::format("\"{}{}\"", shown, text.size() > longest ? "..." : "");
}

}  // namespace starling::launcher
