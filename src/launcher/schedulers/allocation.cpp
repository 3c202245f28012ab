#include "launcher/schedulers/allocation.hpp"

#include <array>

#include "job/environment.hpp"
#include "launcher/options/text_file.hpp"
#include "launcher/schedulers/flux.hpp"
#include "launcher/schedulers/slurm.hpp"

namespace starling::launcher {
namespace {

/// These schedulers are recognised only so that a job does not stay on one host without a word.
constexpr std::array<std::array<const char*, 2>, 3> other_schedulers{
    {{"Cobalt", "COBALT_NODEFILE"}, {"LoadLeveler", "LOADL_HOSTFILE"}, {"OAR", "OAR_NODEFILE"}}};

bool is_set(const char* variable) { return !job::text_in(variable).empty(); }

std::string short_name(const std::string& name) { return name.substr(0, name.find('.')); }

HostList read_node_file(std::string_view scheduler, const char* variable,
                        HostList (*parse)(std::string_view text, std::string_view path)) {
  const std::string path(job::text_in(variable));
  if (path.empty()) throw UnreadableAllocation(scheduler, base::format("{} is not set", variable));
  std::string text;
  try {
    text = read_text_file(path, variable);
  } catch (const base::Error& error) {
    throw UnreadableAllocation(scheduler, error.what());
  }
  if (trimmed(text).empty()) throw UnreadableAllocation(scheduler, base::format("the {} {} is empty", variable, path));
  return parse(text, path);
}

HostList read_lsf_hosts() {
  HostList list = parse_variable("LSB_MCPU_HOSTS", parse_lsf_hosts);
  if (!list.empty()) return list;
  if (is_set("LSB_DJOB_HOSTFILE")) return read_node_file("LSF", "LSB_DJOB_HOSTFILE", parse_hostfile);
  parse_variable("LSB_HOSTS", [&list](std::string_view text) {
    for (const std::string_view host : split_at_blanks(text)) list.push_back(parse_host_slots(host, "1"));
  });
  if (list.empty()) throw UnreadableAllocation("LSF", "none of LSB_MCPU_HOSTS, LSB_DJOB_HOSTFILE and LSB_HOSTS is set");
  return list;
}

Allocation allocation_of(Scheduler scheduler, const HostList& list) {
  Allocation allocation;
  allocation.scheduler = scheduler;
  for (const HostSlots& slots : list) allocation.add(slots, {slots.host});
  return allocation;
}

}  // namespace

void Allocation::add(HostSlots slots, Node node) {
  const std::string name = lower_case(slots.host);
  if (name.find('.') != std::string::npos) nodes_by_short_name_.try_emplace(short_name(name), node);
  nodes_.try_emplace(name, std::move(node));
  if (slots.count > 0) hosts.push_back(std::move(slots));
}

const Node* Allocation::find(std::string_view host) const {
  const std::string name = lower_case(host);
  for (const std::string& key : {name, short_name(name)}) {
    if (const auto found = nodes_.find(key); found != nodes_.end()) return &found->second;
  }
  const auto found = nodes_by_short_name_.find(name);
  return found == nodes_by_short_name_.end() ? nullptr : &found->second;
}

/// The order finds the innermost scheduler. Flux runs inside the others and clears Slurm's variables, and Slurm sites
/// often set PBS's variables too.
Allocation read_allocation() {
  if (is_set("SLURM_JOB_ID")) return read_slurm_allocation();
  if (is_set("FLUX_URI")) return read_flux_allocation();
  if (is_set("PBS_NODEFILE") || is_set("PBS_JOBID")) {
    return allocation_of(Scheduler::pbs, read_node_file("PBS", "PBS_NODEFILE", parse_hostfile));
  }
  if (is_set("LSB_JOBID")) return allocation_of(Scheduler::lsf, read_lsf_hosts());
  // A Grid Engine job without a parallel environment has one slot and no file.
  if (is_set("PE_HOSTFILE") || (is_set("JOB_ID") && job::number_in("NSLOTS") > 1)) {
    return allocation_of(Scheduler::grid_engine, read_node_file("Grid Engine", "PE_HOSTFILE", parse_pe_hostfile));
  }
  for (const auto& [scheduler, variable] : other_schedulers) {
    if (is_set(variable)) throw UnreadableAllocation(scheduler, base::format("{} is not supported", variable));
  }
  return {};
}

HostList parse_pe_hostfile(std::string_view text, std::string_view path) {
  HostList list;
  for_each_line(text, path, [&list](std::string_view line) {
    const std::vector<std::string_view> words = split_at_blanks(line);
    if (words.size() < 2) fail(ErrorClass::arg, "{} has no number of slots after it", in_quotes(line));
    if (HostSlots slots = parse_host_slots(words[0], words[1]); slots.count > 0) list.push_back(std::move(slots));
  });
  if (list.empty()) fail(ErrorClass::arg, "{} names no host with a slot", path);
  return list;
}

HostList parse_lsf_hosts(std::string_view text) {
  const std::vector<std::string_view> words = split_at_blanks(text);
  HostList list;
  for (std::size_t index = 0; index < words.size(); index += 2) {
    if (index + 1 == words.size()) fail(ErrorClass::arg, "{} has no number of slots after it", in_quotes(words[index]));
    HostSlots slots = parse_host_slots(words[index], words[index + 1]);
    if (slots.count > 0) list.push_back(std::move(slots));
  }
  return list;
}

}  // namespace starling::launcher
