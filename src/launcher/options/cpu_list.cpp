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
  CpuList list;
  do {
    std::string_view cores = base::take_field(text, ';');
    int package = CpuRange::whole_machine;
    if (cores.find(':') != std::string_view::npos) {
      const std::string_view number = trimmed(base::take_field(cores, ':'));
      package = base::parse_number<int>(number).value_or(-1);
      if (package < 0) fail(ErrorClass::arg, "{} is not the number of a socket", in_quotes(number));
    }
    for (CpuRange range : trimmed(cores) == "*" ? CpuList{{CpuNumbering::logical, 0, CpuRange::open_end}}
                                                : parse_cpu_list(cores, CpuNumbering::logical)) {
      range.package = package;
      list.push_back(range);
    }
  } while (!text.empty());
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
