#include "launcher/options/config_file.hpp"

#include "base/error.hpp"
#include "launcher/options/text_file.hpp"

namespace starling::launcher {
namespace {

std::string take_quoted_word(std::string_view& line) {
  std::string word;
  char quote = '\0';
  for (; !line.empty() && (quote != '\0' || !trimmed(line.substr(0, 1)).empty()); line.remove_prefix(1)) {
    const char letter = line.front();
    if (letter == quote) {
      quote = '\0';
    } else if (quote == '\0' && (letter == '"' || letter == '\'')) {
      quote = letter;
    } else {
      word += letter;
    }
  }
  if (quote != '\0') fail(ErrorClass::arg, "the quote {} is not closed", quote);
  return word;
}

/// A "//" that is joined to a word within a line may begin a path.
bool begins_comment(std::string_view rest, bool starts_line) {
  return rest.starts_with('#') || (rest.starts_with("//") && (starts_line || trimmed(rest.substr(2, 1)).empty()));
}

}  // namespace

std::vector<ConfigLine> parse_config_file(std::string_view text, std::string_view path) {
  std::vector<ConfigLine> lines;
  bool continued = false;
  for_each_raw_line(text, path, [&](std::string_view line, int number) {
    if (!continued && (lines.empty() || !lines.back().words.empty())) lines.emplace_back();
    if (lines.back().words.empty()) lines.back().number = number;
    continued = (line = trimmed(line)).ends_with('\\');
    line.remove_suffix(continued ? 1 : 0);
    while (!(line = trimmed(line)).empty() && !begins_comment(line, lines.back().words.empty())) {
      lines.back().words.push_back(take_quoted_word(line));
    }
    continued &= line.empty();  // A backslash in a comment continues nothing.
  });
  if (!lines.empty() && lines.back().words.empty()) lines.pop_back();
  return lines;
}

}  // namespace starling::launcher
