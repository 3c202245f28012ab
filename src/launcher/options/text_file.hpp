// Files of lines that users and schedulers write for mpiexec, and the words in them.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace starling::launcher {

/// An Error calls the file by its `kind`, such as "hostfile".
std::string read_text_file(const std::string& path, std::string_view kind);

/// Calls `read` for each line, with its number. Any kind of line end and a UTF-8 byte order mark are accepted. An Error
/// from `read` gains the path and the line's number.
void for_each_raw_line(std::string_view text, std::string_view path,
                       const std::function<void(std::string_view line, int number)>& read);
/// The same for each line that is not blank, without its comment.
void for_each_line(std::string_view text, std::string_view path, const std::function<void(std::string_view)>& read);
[[noreturn]] void fail_at_line(std::string_view path, int number, std::string_view cause);

std::string lower_case(std::string_view text);
std::string_view trimmed(std::string_view text);
std::vector<std::string_view> split_at_blanks(std::string_view text);

/// Quotes text for an error message. It is cut short, and anything that a terminal would act on or hide is escaped.
std::string in_quotes(std::string_view text);

}  // namespace starling::launcher
