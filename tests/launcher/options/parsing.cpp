#include "parsing.hpp"

#include <array>

#include "launcher/options/text_file.hpp"

namespace starling::test {
namespace {

using launcher::HardwareLevel;

std::string text_of(int number) { return std::to_string(number); }
std::string text_of(const std::string& text) { return text; }
std::string text_of(const launcher::HostSlots& slots) { return base::format("{}*{}", slots.host, slots.count); }

std::string text_of(HardwareLevel level) {
  return std::array{"hwthread", "core", "l1", "l2", "l3", "numa", "socket", "machine"}[static_cast<int>(level)];
}

std::string text_of(const launcher::Ranking& ranking) {
  const std::string order = std::array{"mapped", "fill", "turns", "span"}[static_cast<int>(ranking.order)];
  return ranking.level ? order + '/' + text_of(*ranking.level) : order;
}

std::string text_of(const launcher::CpuRange& range) {
  const std::string last = range.last == range.first ? "" : '-' + text_of(range.last);
  return (range.numbering == launcher::CpuNumbering::logical ? "L" : "") + text_of(range.first) + last;
}

template <typename Item>
std::string text_of(const std::vector<Item>& items) {
  std::string text;
  for (const Item& item : items) text += (text.empty() ? "" : ",") + text_of(item);
  return '[' + text + ']';
}

template <typename Item>
std::string text_of(const std::optional<Item>& item) {
  return item ? text_of(*item) : "none";
}

struct Differences {
  template <typename Value>
  void note(std::string_view name, const Value& value, const std::type_identity_t<Value>& usual = {}) {
    if (value != usual) add(base::format("{}={}", name, text_of(value)));
  }
  void note_if(bool condition, std::string_view name) {
    if (condition) add(name);
  }
  void add(std::string_view word) { text += base::format("{}{}", text.empty() ? "" : " ", word); }

  std::string text;
};

void note_policy(const launcher::PlacementPolicy& policy, Differences& found) {
  found.note("map", policy.map_by);
  found.note("width", policy.mapped_parts, 1);
  found.note("ppr", policy.ranks_per_part);
  found.note("pe", policy.cores_per_rank);
  found.note_if(policy.hwthreads_as_cores, "hwthreads");
  found.note_if(policy.spans_hosts, "span");
  found.note_if(policy.one_per_entry, "sequential");
  found.note_if(policy.avoids_own_host, "nolocal");
  found.note_if(!policy.may_oversubscribe, "strict");
  found.note("rank", policy.rank_by);
  found.note("bind", policy.bind_to);
  found.note("parts", policy.bound_parts, 1);
  found.note_if(policy.in_kernel_order, "kernel-order");
  found.note("lists", policy.cpu_lists);
  found.note("set", policy.cpu_set);
  found.note("excluded", policy.excluded_cpus);
}

void note_job(const launcher::Plan& plan, Differences& found) {
  found.note("default-hostfile", plan.default_hostfile);
  found.note("rankfile", plan.rankfile);
  found.note("ppn", plan.ranks_per_host);
  found.note("slots", plan.default_slots, 1);
  note_policy(plan.policy, found);
  found.note("shell", plan.remote_shell.command);
  found.note("shell-arguments", plan.remote_shell.arguments);
  found.note_if(plan.remote_shell.replaces_scheduler, "no-scheduler");
  found.note("fan-out", plan.fan_out, launcher::Plan{}.fan_out);
  found.note("interfaces", plan.interfaces);
  found.note("input", plan.input_rank, 0);
  found.note("prefix", std::string(launcher::trimmed(plan.output.prefix)));
  found.note_if(plan.output.time_stamps, "times");
  found.note_if(plan.output.merges_errors, "merge");
  found.note("out", plan.output.files[0]);
  found.note("err", plan.output.files[1]);
  found.note_if(plan.output.copies_files, "copy");
  found.note_if(plan.displays.map, "show-map");
  found.note_if(plan.displays.bindings, "show-bindings");
  found.note_if(plan.displays.exit_codes, "show-codes");
  if (plan.timeout) found.note("timeout", static_cast<int>(plan.timeout->count() / 1000));
}

void note_application(const launcher::Application& application, Differences& found) {
  if (application.counted) found.note("n", application.ranks);
  found.note("hosts", application.hosts);
  found.note("hostfile", application.hostfile);
  found.note("wdir", application.program.directory);
  found.note("path", application.program.search_path);
  found.note("only", application.inheritance.only);
  found.note("except", application.inheritance.except);
  for (const job::Variable& variable : application.program.variables) {
    found.add(base::format("${}={}", variable.name, variable.value));
  }
  found.note("run", application.program.command, {"x"});
}

}  // namespace

launcher::CommandLine parse_text(std::string_view text, std::string_view config_file) {
  return launcher::parse_command_line(launcher::split_at_blanks(text),
                                      [config_file](const std::string&) { return std::string(config_file); });
}

std::string outcome_of(std::string_view text, std::string_view config_file) try {
  const launcher::CommandLine line = parse_text(text, config_file);
  Differences found;
  if (line.action != launcher::CommandLine::Action::launch) {
    return std::array{"", "only-map", "help", "version"}[static_cast<int>(line.action)];
  }
  note_job(line.plan, found);
  for (const launcher::Application& application : line.plan.applications) {
    found.note_if(&application != &line.plan.applications.front(), ":");
    note_application(application, found);
  }
  for (const std::string& warning : line.warnings) found.add("warning: " + warning);
  return found.text;
} catch (const base::Error& error) {
  return base::format("!{}", error.what());
}

}  // namespace starling::test
