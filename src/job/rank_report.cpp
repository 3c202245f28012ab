#include "job/rank_report.hpp"

#include <cstdint>

#include "base/system_file.hpp"
#include "base/text.hpp"
#include "job/connected_processes.hpp"

namespace starling::job {
namespace {

// A delimiter stands both before and after the text that it marks.
constexpr char rank_delimiter = '\1';
constexpr char detail_delimiter = '\2';
constexpr char stack_delimiter = '\3';

/// Returns the text with each delimited part replaced by what `change` returns for it.
std::string rewrite(std::string_view text, char delimiter, auto change) {
  std::string result;
  while (!text.empty()) {
    result += base::take_field(text, delimiter);
    if (!text.empty()) result += change(base::take_field(text, delimiter));
  }
  return result;
}

}  // namespace

std::string format_rank(Process process) {
  if (is_connected_process(process)) {
    return base::format("rank {} of another job", connected_process_address(process).name.rank);
  }
  return base::format("rank {0}{1}{0}", rank_delimiter, static_cast<int>(process));
}

std::string as_detail(std::string_view text) { return base::format("{0}{1}{0}", detail_delimiter, text); }

std::string as_stack(std::span<const std::string> frames) {
  std::string text;
  for (const std::string& frame : frames) text += (text.empty() ? "\nstack: " : "\n       ") + frame;
  return text.empty() ? text : base::format("{0}{1}{0}", stack_delimiter, text);
}

std::string strip_markup(std::string_view report) {
  std::string text(report);
  std::erase_if(text, [](char letter) { return letter >= rank_delimiter && letter <= stack_delimiter; });
  return text;
}

std::optional<Process> first_rank_in(std::string_view text) {
  base::take_field(text, rank_delimiter);
  const std::optional<int> rank = base::parse_number<int>(base::take_field(text, rank_delimiter));
  return rank ? std::optional(Process{*rank}) : std::nullopt;
}

std::string without_details(std::string_view report) {
  return rewrite(report, detail_delimiter, [](std::string_view) { return ""; });
}

std::string as_pattern(std::string_view report, int rank, int job_size) {
  return rewrite(report, rank_delimiter, [&](std::string_view number) -> std::string {
    const std::int64_t other = base::parse_number<int>(number).value_or(0) % job_size;
    std::int64_t distance = (other - rank + job_size) % job_size;
    if (distance > job_size / 2) distance -= job_size;
    return distance == 0 ? "r" : base::format("r{:+}", distance);
  });
}

ReportedPlace place_in(std::string_view report) {
  const std::string words = without_details(base::take_field(report, stack_delimiter));
  const std::string_view stack = base::take_field(report, stack_delimiter);
  return {words.substr(0, words.find_first_of(",\n")),
          stack.empty() ? "" : base::format("{0}{1}{0}", stack_delimiter, stack)};
}

}  // namespace starling::job
