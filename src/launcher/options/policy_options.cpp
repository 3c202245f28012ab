#include "launcher/options/policy_options.hpp"

#include <algorithm>
#include <array>

#include "base/system_file.hpp"
#include "launcher/options/arguments.hpp"
#include "launcher/options/text_file.hpp"

namespace starling::launcher {
namespace {

struct LevelName {
  std::string_view name;
  HardwareLevel level;
};

/// Those after "node" are only synonyms.
constexpr auto level_names = std::to_array<LevelName>({
    {"hwthread", HardwareLevel::hwthread},
    {"core", HardwareLevel::core},
    {"l1cache", HardwareLevel::l1cache},
    {"l2cache", HardwareLevel::l2cache},
    {"l3cache", HardwareLevel::l3cache},
    {"numa", HardwareLevel::numa},
    {"socket", HardwareLevel::package},
    {"package", HardwareLevel::package},
    {"node", HardwareLevel::machine},
    {"machine", HardwareLevel::machine},
    {"board", HardwareLevel::machine},
    {"l1dcache", HardwareLevel::l1cache},
    {"l2ucache", HardwareLevel::l2cache},
    {"l3ucache", HardwareLevel::l3cache},
});

std::optional<HardwareLevel> level_named(std::string_view name) {
  const auto* const found = std::ranges::find(level_names, name, &LevelName::name);
  return found == level_names.end() ? std::nullopt : std::optional(found->level);
}

/// Returns the full name of a level, or one of the option's `other_words`.
std::string read_level_or(std::string_view other_words, std::string_view text, std::string_view owner) {
  if (std::string name = lower_case(text); level_named(name)) return name;
  const std::string words = base::format("{}{}{}", part_names, other_words.empty() ? "" : ", ", other_words);
  return std::string(read_choice(text, words, owner));
}

/// Open MPI takes a colon or a comma between modifiers.
std::string_view take_modifier(std::string_view& text) {
  return base::take_field(text, text.find(',') < text.find(':') ? ',' : ':');
}

void read_mapping_modifier(std::string_view value, bool by_rankfile, LaunchRequest& request) {
  PlacementPolicy& policy = request.policy();
  if (base::parse_number<int>(value)) {
    policy.mapped_parts = read_count(value, "--map-by");
    return;
  }
  // `inherit` and `noinherit` concern spawned jobs, which are not bound.
  const std::string_view name = read_choice(
      base::take_field(value, '='),
      "pe, span, oversubscribe, nooversubscribe, nolocal, hwtcpus, corecpus, file, ordered, inherit, noinherit, "
      "overload-allowed, if-supported",
      "a modifier of --map-by");
  if (name == "pe") policy.cores_per_rank = read_count(value, "--map-by PE");
  if (name == "span") policy.spans_hosts = true;
  if (name.ends_with("oversubscribe")) policy.may_oversubscribe = name == "oversubscribe";
  if (name == "nolocal") policy.avoids_own_host = true;
  if (name.ends_with("cpus")) policy.hwthreads_as_cores = name == "hwtcpus";
  if (name == "ordered") request.orders_cpu_set = true;
  if (name != "file") return;
  if (!by_rankfile && !policy.one_per_entry) fail(ErrorClass::arg, "--map-by takes a file only with rankfile or seq");
  (by_rankfile ? request.plan().rankfile : request.plan().default_hostfile) = value;
}

/// Reads what comes before the modifiers, and returns its keyword.
std::string take_mapping_rule(std::string_view& text, LaunchRequest& request) {
  std::string_view value = base::take_field(text, ':');
  if (value.empty()) return "";
  PlacementPolicy& policy = request.policy();
  const std::string name =
      read_level_or("slot, none, ppr, sequential, rankfile, pe-list", base::take_field(value, '='), "--map-by");
  request.has_mapping = true;
  // Open MPI's board and MPICH's machine are parts of one host, so unlike `node` they do not choose the hosts.
  policy.map_by = name == "board" || name == "machine" ? std::nullopt : level_named(name);
  policy.mapped_parts = 1;
  policy.ranks_per_part.reset();
  policy.cores_per_rank.reset();
  policy.spans_hosts = false;
  policy.one_per_entry = name == "sequential";
  if (name == "pe-list") policy.cpu_set = parse_cpu_list(value, CpuNumbering::logical);
  if (name == "ppr") {
    policy.ranks_per_part = read_count(base::take_field(text, ':'), "--map-by ppr");
    policy.map_by = level_named(read_level_or("", base::take_field(text, ':'), "the part of --map-by ppr"));
  }
  return name;
}

/// Reads what comes before the modifiers, if anything does.
void take_binding_rule(std::string_view& text, PlacementPolicy& policy) {
  const bool only_modifiers = text.starts_with(':');
  const std::string_view rule = base::take_field(text, ':');
  if (only_modifiers) return;
  const std::string name = read_level_or("none, slot, rr, user, cpu-list, cpulist", rule, "--bind-to");
  // With cpu-list, every rank has the whole of --cpu-list unless that is ordered.
  policy.bind_to = name == "none" || name.starts_with("cpu") ? HardwareLevel::machine : level_named(name);
  if (name == "slot") policy.bind_to = HardwareLevel::core;
  if (name == "rr") policy.bind_to = HardwareLevel::hwthread;
  policy.in_kernel_order = name == "rr";
  policy.bound_parts = 1;
  policy.cpu_lists.clear();
  if (name == "user") policy.cpu_lists = parse_cpu_lists(std::exchange(text, {}), ',', '+');
}

}  // namespace

void read_mapping(std::string_view text, LaunchRequest& request) {
  const bool by_rankfile = take_mapping_rule(text, request) == "rankfile";
  while (!text.empty()) read_mapping_modifier(take_modifier(text), by_rankfile, request);
  if (by_rankfile && request.plan().rankfile.empty()) fail(ErrorClass::arg, "--map-by rankfile needs :file=FILE");
}

void read_ranking(std::string_view text, LaunchRequest& request) {
  using Order = Ranking::Order;
  const std::string name = read_level_or("slot, fill, span", base::take_field(text, ':'), "--rank-by");
  const std::string_view order = text.empty() ? name : read_choice(text, "span, fill", "the modifier of --rank-by");
  const std::optional<HardwareLevel> level = level_named(name);
  request.policy().rank_by = {order == "span"   ? Order::span
                              : order == "fill" ? Order::fill
                              : level           ? Order::round_robin
                                                : Order::mapped,
                              level};
}

void read_binding(std::string_view text, LaunchRequest& request) {
  PlacementPolicy& policy = request.policy();
  take_binding_rule(text, policy);
  while (!text.empty()) {
    const std::string_view modifier = take_modifier(text);
    if (base::parse_number<int>(modifier)) {
      policy.bound_parts = read_count(modifier, "--bind-to");
    } else if (read_choice(modifier, "overload-allowed, if-supported, oversubscribe, ordered",
                           "a modifier of --bind-to") == "ordered") {
      request.orders_cpu_set = true;  // The others lift restrictions that Starling does not have.
    }
  }
}

void settle_placement(LaunchRequest& request) {
  PlacementPolicy& policy = request.policy();
  if (!policy.cores_per_rank) policy.cores_per_rank = request.cores_per_rank;
  if (!std::exchange(request.orders_cpu_set, false)) return;
  if (policy.cpu_set.empty()) fail(ErrorClass::arg, "the modifier \"ordered\" needs --cpu-list or --map-by pe-list");
  policy.cpu_lists = one_cpu_each(std::exchange(policy.cpu_set, {}));
}

}  // namespace starling::launcher
