#include "launcher/options/cpu_list.hpp"

#include "base/error.hpp"
#include "base/system_file.hpp"
#include "launcher/options/text_file.hpp"

namespace starling::launcher {
namespace {

CpuRange parse_cpu_range(std::string_view text, CpuNumbering numbering) {
  std::string_view rest = text;
  const auto first = base::parse_number<int>(trimmed(base::take_field(rest, '-')));
  const auto last = text.find('-') == std::string_view::npos ? first : base::parse_number<int>(trimmed(rest));
  if (!first || !last || *last < *first || *last >= job::max_cpus) {
    fail(ErrorClass::arg, "{} is not a number or a rising range of numbers below {}", in_quotes(text),
         base::grouped(job::max_cpus));
  }
  return {numbering, *first, *last};
}

/// A slot list may have a letter before each number, as in "s0:c1".
std::string_view without_letter(std::string_view text, char letter) {
  text = trimmed(text);
  return text.substr(text.starts_with(letter) ? 1 : 0);
}

int parse_index(std::string_view text, char letter, std::string_view kind) {
  const int index = base::parse_number<int>(without_letter(text, letter)).value_or(-1);
  if (index < 0) fail(ErrorClass::arg, "{} is not the number of a {}", in_quotes(trimmed(text)), kind);
  return index;
}

}  // namespace

CpuList parse_cpu_list(std::string_view text, CpuNumbering numbering, char separator) {
  CpuList list;
  do {
    list.push_back(parse_cpu_range(base::take_field(text, separator), numbering));
  } while (!text.empty());
  return list;
}

std::vector<CpuList> parse_cpu_lists(std::string_view text, char between_ranks, char between_ranges) {
  std::vector<CpuList> lists;
  do {
    lists.push_back(parse_cpu_list(base::take_field(text, between_ranks), CpuNumbering::kernel, between_ranges));
  } while (!text.empty());
  return lists;
}

CpuList parse_slot_list(std::string_view text) {
  const std::string lower = lower_case(text);
  std::string_view rest = lower;
  CpuList list;
  do {
    std::string_view items = base::take_field(rest, ';');
    int package = CpuRange::whole_machine;  // It holds until the next one, or a semicolon.
    do {
      std::string_view item = base::take_field(items, ',');
      if (item.find(':') != std::string_view::npos) package = parse_index(base::take_field(item, ':'), 's', "socket");
      const std::string_view cores = without_letter(base::take_field(item, ':'), 'c');
      CpuRange& range = list.emplace_back(cores == "*" ? CpuRange{CpuNumbering::logical, 0, CpuRange::open_end}
                                                       : parse_cpu_range(cores, CpuNumbering::logical));
      range.package = package;
      if (!item.empty()) range.hwthread = parse_index(item, 't', "hardware thread");
    } while (!items.empty());
  } while (!rest.empty());
  return list;
}

std::vector<CpuList> one_cpu_each(const CpuList& list) {
  std::vector<CpuList> lists;
  for (const CpuRange& range : list) {
    for (int cpu = range.first; cpu <= range.last; ++cpu) lists.push_back({{range.numbering, cpu, cpu, range.package}});
    if (lists.size() > job::max_cpus) fail(ErrorClass::arg, "a list has at most {} CPUs", base::grouped(job::max_cpus));
  }
  return lists;
}

}  // namespace starling::launcher
