#include "launcher/daemons/job_description.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <set>
#include <span>
#include <type_traits>

#include "job/environment.hpp"
#include "job/network_interfaces.hpp"
#include "job/protocol.hpp"
#include "launcher/placement/host_bindings.hpp"
#include "launcher/schedulers/remote_start.hpp"
#include "launcher/stdio/job_output.hpp"

namespace starling::launcher {
namespace {

using Kind = TreeMessage::Kind;

/// The one list of the fields that are sent, which serves both encoding and decoding.
template <typename Whole>
void visit_fields(Whole& whole, auto&& visit) {
  using Type = std::remove_const_t<Whole>;
  if constexpr (std::is_same_v<Type, JobDescription>) {
    visit(whole.plan, whole.rank_map, whole.job_id, whole.destinations, whole.mpiexec, whole.context, whole.scheduler,
          whole.nodes, whole.invitations, whole.host_beside_mpiexec, whole.input_socket, whole.rejoining_secret,
          whole.family);
  } else if constexpr (std::is_same_v<Type, Node>) {
    visit(whole.name, whole.index);
  } else if constexpr (std::is_same_v<Type, job::Invitation>) {
    visit(whole.host, whole.port, whole.secret);
  } else if constexpr (std::is_same_v<Type, Plan>) {
    visit(whole.applications, whole.policy, whole.remote_shell, whole.fan_out, whole.spawned, whole.fault_tolerance,
          whole.host_timeout_seconds, whole.slots, whole.rank_cpus, whole.cpus_variable, whole.assumed_parts,
          whole.interfaces, whole.input_rank, whole.displays.bindings);
  } else if constexpr (std::is_same_v<Type, RemoteShell>) {
    visit(whole.command, whole.arguments);
  } else if constexpr (std::is_same_v<Type, PartCount>) {
    visit(whole.level, whole.count);
  } else if constexpr (std::is_same_v<Type, Inheritance>) {
    visit(whole.only, whole.except);
  } else if constexpr (std::is_same_v<Type, MachineSlot>) {
    visit(whole.index, whole.machine_ranks);
  } else if constexpr (std::is_same_v<Type, Application>) {
    visit(whole.ranks, whole.program, whole.inheritance, whole.number);
  } else if constexpr (std::is_same_v<Type, job::Program>) {
    visit(whole.command, whole.variables, whole.directory, whole.search_path);
  } else if constexpr (std::is_same_v<Type, job::Variable>) {
    visit(whole.name, whole.value);
  } else if constexpr (std::is_same_v<Type, PlacementPolicy>) {
    visit(whole.map_by, whole.mapped_parts, whole.ranks_per_part, whole.cores_per_rank, whole.hwthreads_as_cores,
          whole.rank_by, whole.bind_to, whole.bound_parts, whole.in_kernel_order, whole.cpu_lists, whole.cpu_set,
          whole.excluded_cpus);
  } else if constexpr (std::is_same_v<Type, Ranking>) {
    visit(whole.order, whole.level);
  } else if constexpr (std::is_same_v<Type, CpuRange>) {
    visit(whole.numbering, whole.first, whole.last, whole.package, whole.hwthread);
  } else if constexpr (std::is_same_v<Type, RankMap>) {
    visit(whole.hosts, whole.runs);
  } else if constexpr (std::is_same_v<Type, job::HostMap::Run>) {
    visit(whole.host, whole.ranks);
  } else if constexpr (std::is_same_v<Type, Destination>) {
    visit(whole.terminal, whole.rows, whole.columns);
  } else {
    visit(whole.environment, whole.folder, whole.file_mask, whole.cpus);
  }
}

struct Encoder {
  void operator()(const auto&... fields) { (put(fields), ...); }

  void put(std::uint64_t number) { put_long_number(bytes, number); }
  void put(const std::string& text) { base::put_text(bytes, text); }
  template <typename Item>
  void put(const std::optional<Item>& item) {
    put(item.has_value());
    if (item) put(*item);
  }
  template <typename Item>
  void put(const std::vector<Item>& items) {
    put(static_cast<int>(items.size()));
    for (const Item& item : items) put(item);
  }
  template <typename Field>
  void put(const Field& field) {
    if constexpr (std::is_scalar_v<Field>) {
      put_number(bytes, static_cast<int>(field));
    } else {
      visit_fields(field, *this);
    }
  }

  std::string bytes;
};

struct Decoder {
  void operator()(auto&... fields) { (take(fields), ...); }

  void take(std::uint64_t& number) { number = take_long_number(rest); }
  void take(std::string& text) { text = base::take_text(rest); }
  template <typename Item>
  void take(std::optional<Item>& item) {
    take_number(rest) != 0 ? take(item.emplace()) : item.reset();
  }
  template <typename Item>
  void take(std::vector<Item>& items) {
    // Every element takes at least a byte.
    for (int count = base::take_number_up_to(rest, rest.size()); count > 0; --count) take(items.emplace_back());
  }
  template <typename Field>
  void take(Field& field) {
    if constexpr (std::is_scalar_v<Field>) {
      field = static_cast<Field>(take_number(rest));
    } else {
      visit_fields(field, *this);
    }
  }

  std::string_view rest;
};

bool below(std::int64_t number, std::size_t limit) { return number >= 0 && std::cmp_less(number, limit); }

bool has_valid_scheduler(const JobDescription& description) {
  const Scheduler scheduler = description.scheduler;
  const std::size_t hosts = description.rank_map.hosts.size();
  return scheduler >= Scheduler::none && scheduler <= Scheduler::grid_engine &&
         (scheduler == Scheduler::none || description.nodes.size() == hosts) &&
         (scheduler != Scheduler::slurm || description.invitations.size() == hosts);
}

bool is_valid(const JobDescription& description) {
  std::int64_t ranks = 0;
  for (const Application& application : description.plan.applications) {
    if (application.ranks < 1 || application.program.command.empty()) return false;
    ranks += application.ranks;
  }
  if (ranks > Plan::max_ranks || !below(description.plan.input_rank.value_or(0), ranks)) return false;
  const std::vector<MachineSlot>& slots = description.plan.slots;
  const auto exists = [](const MachineSlot& slot) {
    return below(slot.machine_ranks, Plan::max_ranks + 1) && below(slot.index, std::max(slot.machine_ranks, 1));
  };
  if (!slots.empty() && (std::ssize(slots) != ranks || !std::ranges::all_of(slots, exists))) return false;
  for (const job::HostMap::Run& run : description.rank_map.runs) {
    if (run.ranks < 1 || !below(run.host, description.rank_map.hosts.size())) return false;
    ranks -= run.ranks;
  }
  if (!std::ranges::all_of(description.context.cpus, [](int cpu) { return below(cpu, job::max_cpus); })) return false;
  const std::size_t streams = description.destinations.size();
  return ranks == 0 && has_valid_placement(description.plan) && description.plan.fan_out > 0 &&
         description.plan.host_timeout_seconds > 0 && streams > 0 && streams <= max_destinations &&
         has_valid_scheduler(description);
}

/// Copies and frees a path that the C library has allocated.
std::string take_path(char* path, std::string_view action) {
  if (!path) base::fail_system(action);
  return std::unique_ptr<char, void (*)(void*)>(path, std::free).get();
}

ProcessContext own_context() {
  // Unlike getcwd, this keeps the path by which the user reached the folder, which an automounter on another host may
  // need.
  ProcessContext context{job::environment_entries(), take_path(::get_current_dir_name(), "name the working folder")};
  context.file_mask = static_cast<int>(::umask(0));
  ::umask(context.file_mask);
  return context;
}

void warn(std::string_view cause, std::string_view consequence) {
  std::fputs(base::format("starling: warning: {}. {}\n", cause, consequence).c_str(), stderr);
}

Allocation allocation_for_hosts() try { return read_allocation(); } catch (const UnreadableAllocation& error) {
  warn(error.what(), "The job runs on this host alone. To use others, name them with -host or --hostfile");
  return {};
}

/// A job that names its hosts can do without the allocation, whatever is wrong with it.
Allocation allocation_for_starting() try { return read_allocation(); } catch (const base::Error& error) {
  warn(error.what(), "The other hosts are reached by ssh");
  return {};
}

/// Returns the node that mpiexec runs on, or null.
const Node* own_node(const Allocation& allocation) {
  for (const std::string& name : own_host_names()) {
    if (const Node* node = allocation.find(name)) return node;
  }
  return nullptr;
}

/// Gives the ranks of mpiexec's own host to a daemon there, which becomes host 1.
void move_own_ranks_to_daemon(JobDescription& description, const Node& node) {
  RankMap& rank_map = description.rank_map;
  rank_map.hosts.insert(rank_map.hosts.begin() + 1, node.name);
  description.nodes.insert(description.nodes.begin() + 1, node);
  for (job::HostMap::Run& run : rank_map.runs) ++run.host;
  description.host_beside_mpiexec = 1;
  description.context.cpus = job::allowed_cpus();
  // A terminal is relayed, because a rank in another session would read it even with the job in the background.
  if (description.input_host() == 1 && ::isatty(STDIN_FILENO) == 0) {
    description.input_socket = base::format("starling-input-{:016x}", job::random_id());
  }
}

/// Leaves the job to ssh if the scheduler cannot start it.
void use_scheduler(JobDescription& description, const Allocation& allocation) {
  const bool slurm = allocation.scheduler == Scheduler::slurm;
  if (!slurm && !has_remote_start(allocation.scheduler)) return;
  const std::vector<std::string>& hosts = description.rank_map.hosts;
  const Node* own = own_node(allocation);
  const bool has_public_name = own && own->name != "localhost";
  std::set<std::pair<int, std::string>> used;
  std::vector<Node> nodes{{has_public_name ? own->name : hosts.front()}};
  for (const std::string& host : std::span(hosts).subspan(1)) {
    const Node* node = allocation.find(host);
    if (!node && slurm) {
      fail(ErrorClass::arg, "host {} is not in the Slurm allocation. To use it anyway, add --launcher-exec ssh", host);
    }
    if (!node) return;
    if (slurm && !used.emplace(node->index, node->name).second) {
      fail(ErrorClass::arg, "host {} is Slurm's node {}, which is also listed under another name", host, node->name);
    }
    nodes.push_back(*node);
  }
  description.scheduler = allocation.scheduler;
  description.nodes = std::move(nodes);

  if (!slurm) {
    // Not every scheduler's command works on a node other than the batch script's.
    description.plan.fan_out = static_cast<int>(hosts.size());
  } else if (own && !description.rank_map.ranks_on(0).empty() && !used.contains({own->index, own->name})) {
    // Some networks, such as Slingshot, let only the tasks of one job step talk to each other.
    move_own_ranks_to_daemon(description, *own);
  }
}

}  // namespace

JobDescription describe_job(Plan plan) {
  const Application& first = plan.applications.front();
  const bool names_hosts = !first.hosts.empty() || !first.hostfile.empty();
  const Allocation allocation = names_hosts ? Allocation{} : allocation_for_hosts();
  std::vector<std::string> own_names = own_host_names();
  if (const Node* own = own_node(allocation)) own_names.push_back(own->name);
  RankMap rank_map = map_ranks_to_hosts(plan, own_names, allocation.hosts);
  JobDescription description{std::move(plan), std::move(rank_map), job::random_id()};
  description.destinations = rank_destinations(description.plan.output);
  if (description.plan.tolerates_failures()) description.family = description.job_id;
  if (description.rank_map.is_local()) return description;

  description.mpiexec = take_path(::realpath("/proc/self/exe", nullptr), "find mpiexec's own file");
  description.context = own_context();
  if (description.plan.tolerates_failures()) description.rejoining_secret = job::make_secret();
  // A login node may lack the ranks' network, and can then reach the daemons only over another.
  if (!job::restricts_addresses(description.plan.interfaces)) description.plan.interfaces.clear();
  if (!description.plan.remote_shell.replaces_scheduler) {
    use_scheduler(description, names_hosts ? allocation_for_starting() : allocation);
  }
  std::vector<std::string>& shell = description.plan.remote_shell.command;
  // The remote shell's path is made absolute, because other hosts run it too, from other folders.
  if (!shell.empty() && !shell.front().starts_with('/') && shell.front().find('/') != std::string::npos) {
    shell.front() = base::format("{}/{}", description.context.folder, shell.front());
  }
  return description;
}

std::string encode(const JobDescription& description) {
  Encoder encoder;
  encoder(description);
  return std::move(encoder.bytes);
}

JobDescription decode_description(std::string_view bytes) {
  JobDescription description;
  Decoder decoder{bytes};
  decoder(description);
  if (!decoder.rest.empty() || !is_valid(description)) fail_garbled();
  return description;
}

void validate_message(const JobDescription& description, const TreeMessage& message) {
  const Kind kind = message.kind;
  const std::size_t hosts = description.rank_map.hosts.size();
  const int ranks = description.plan.size();
  const bool about_host = kind == Kind::start || kind == Kind::prepared || kind == Kind::description ||
                          kind == Kind::lease || kind == Kind::detach || (kind >= Kind::pulse && kind <= Kind::done);
  bool valid =
      below(message.subject, about_host ? hosts : ranks) && below(message.origin, hosts) && kind != Kind::host_lost;
  if (kind == Kind::description || kind == Kind::branch_lost)
    valid &= message.value > message.subject && below(message.value - 1, hosts);
  if (kind == Kind::output || kind == Kind::output_credit) {
    valid &= below(message.value, description.destinations.size());
  }
  if (kind == Kind::rank_state) valid &= message.bytes.size() >= sizeof(job::RankState);
  if (kind == Kind::ended || kind == Kind::unreachable) valid &= message.value > 0;
  if (kind == Kind::card) valid &= message.bytes.size() <= job::largest_card;
  if (kind == Kind::start) {
    const auto own = std::ssize(description.rank_map.ranks_on(message.subject));
    valid &= message.value <= ranks && message.detail >= 0 && message.detail + own <= message.value;
  }
  if (!valid) fail_garbled();
}

}  // namespace starling::launcher
