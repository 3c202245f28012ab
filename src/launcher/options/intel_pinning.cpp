#include "launcher/options/intel_pinning.hpp"

#include <array>
#include <cctype>

#include "base/foreign_settings.hpp"
#include "base/system_file.hpp"
#include "launcher/options/arguments.hpp"
#include "launcher/options/text_file.hpp"

namespace starling::launcher {
namespace {

constexpr auto domain_levels = std::to_array<std::pair<std::string_view, HardwareLevel>>({
    {"core", HardwareLevel::core},
    {"cache1", HardwareLevel::l1cache},
    {"cache2", HardwareLevel::l2cache},
    {"cache3", HardwareLevel::l3cache},
    {"cache", HardwareLevel::l3cache},
    {"numa", HardwareLevel::numa},
    {"sock", HardwareLevel::package},
    {"socket", HardwareLevel::package},
    {"node", HardwareLevel::machine},
});

[[noreturn]] void fail_pinning(std::string_view text) {
  fail(ErrorClass::arg, "{} is not supported. Use --map-by and --bind-to", in_quotes(text));
}

CpuList parse_cpu_mask(std::string_view text) {
  constexpr std::string_view digits = "0123456789abcdef";
  const std::string_view mask = text.substr(text.starts_with("0x") ? 2 : 0);
  CpuList list;
  if (mask.find_first_not_of(digits) == std::string_view::npos && 4 * mask.size() <= job::max_cpus) {
    for (int cpu = 0; cpu < 4 * std::ssize(mask); ++cpu) {
      const std::size_t digit = digits.find(mask[mask.size() - 1 - cpu / 4]);
      if ((digit >> cpu % 4 & 1) != 0) list.push_back({CpuNumbering::kernel, cpu, cpu});
    }
  }
  if (list.empty()) fail(ErrorClass::arg, "{} is not a hexadecimal mask of CPUs", in_quotes(text));
  return list;
}

void bind_to_hwthreads(std::string_view count, PlacementPolicy& policy) {
  policy.bound_parts = read_count(count, "the size of a domain");
  policy.bind_to = HardwareLevel::hwthread;
}

}  // namespace

void read_pinning_switch(std::string_view text, PlacementPolicy& policy) {
  const std::optional<bool> on = base::parse_switch(text);
  if (!on) fail(ErrorClass::arg, "{} is neither on nor off", in_quotes(text));
  if (!*on) policy.bind_to = HardwareLevel::machine;
}

void read_pinning_domain(std::string_view text, std::string_view threads, PlacementPolicy& policy) {
  const std::string lower = lower_case(text);
  std::string_view rest = lower;
  if (rest.starts_with('[') && rest.ends_with(']')) {
    std::vector<CpuList> lists;
    for (rest = rest.substr(1, rest.size() - 2); lists.empty() || !rest.empty();) {
      lists.push_back(parse_cpu_mask(trimmed(base::take_field(rest, ','))));
    }
    policy.cpu_lists = std::move(lists);
    return;
  }
  const std::string_view size = base::take_field(rest, ':');
  if (!rest.empty() && rest != "compact") fail_pinning(text);
  if (size == "auto") return;  // This is an even share, which is the default.
  if (base::parse_number<int>(size)) return bind_to_hwthreads(size, policy);
  if (size == "omp" && !threads.empty()) return bind_to_hwthreads(base::take_field(threads, ','), policy);

  // Without OMP_NUM_THREADS, the domain of `omp` is the whole host.
  const std::string_view shape = size == "omp" ? "node" : size;
  for (const auto& [name, level] : domain_levels) {
    if (name != shape) continue;
    policy.bind_to = level;
    return;
  }
  fail_pinning(text);
}

void read_pinning_list(std::string_view text, PlacementPolicy& policy) {
  const std::string lower = lower_case(text);
  if (lower == "all") {
    policy.bind_to = HardwareLevel::hwthread;
  } else if (lower == "allcores") {
    policy.bind_to = HardwareLevel::core;
  } else if (lower == "allsocks") {
    policy.bind_to = HardwareLevel::package;
  } else if (std::ranges::none_of(text, [](unsigned char letter) { return std::isalpha(letter) != 0; })) {
    policy.cpu_lists = one_cpu_each(parse_cpu_list(text, CpuNumbering::kernel));
  } else {
    fail_pinning(text);
  }
}

void read_cpu_bind(std::string_view text, PlacementPolicy& policy) {
  constexpr std::string_view list = "list:";
  if (!text.starts_with(list)) return bind_to_hwthreads(text, policy);
  policy.cpu_lists = parse_cpu_lists(text.substr(list.size()), ':', ',');
}

}  // namespace starling::launcher
