#include "job/bootstrap.hpp"

#include <algorithm>
#include <array>
#include <bitset>
#include <cstring>
#include <map>
#include <numeric>

#include "base/channel.hpp"
#include "base/clock.hpp"
#include "base/error.hpp"
#include "base/mapping.hpp"
#include "base/system_file.hpp"
#include "job/ancestry.hpp"
#include "job/cpus.hpp"
#include "job/network_namespace.hpp"
#include "job/protocol.hpp"

namespace starling::job {
namespace {

using base::Channel;

/// The wait for a node's other ranks begins after the fence, so only a rank that has died or been stopped takes this
/// long.
constexpr std::chrono::seconds join_timeout{120};

/// The name of a BootstrapCard in the launcher's store, where "card" is the name of the transports' card.
constexpr const char* bootstrap_key = "note";

struct BootstrapCard {
  std::uint64_t job_id;  ///< The job uses the id in rank 0's card.
  std::uint64_t socket;
  std::uint64_t network_namespace;

  [[nodiscard]] std::string socket_name() const { return base::format("starling-host-{:016x}", socket); }
};

using CpuMask = std::bitset<max_cpus>;

/// Each of a node's other ranks sends this to the leader. One that is to watch the leader attaches its link.
struct JoinRequest {
  std::int64_t rank = 0;
  CpuMask allowed_cpus;
};

/// The descriptor of the host's shared memory is attached to the reply.
struct LeaderReply {
  std::uint32_t oversubscribed = 0;
};

BootstrapCard card_of(ProcessManager& manager, int rank) {
  const std::vector<std::byte> bytes = manager.get(rank, bootstrap_key);
  if (bytes.size() != sizeof(BootstrapCard)) fail(ErrorClass::other, "rank {} uses another release of Starling", rank);
  BootstrapCard card{};
  std::memcpy(&card, bytes.data(), sizeof card);
  return card;
}

struct Nodes {
  HostMap map;
  std::optional<std::array<int, 2>> sample;  ///< Empty if no node has two ranks.
  std::vector<int> leaders;                  ///< There is one for each node.
};

/// Numbers the nodes from zero, which a launcher need not do.
Nodes number_nodes(std::vector<HostMap::Run> runs, int size) {
  if (runs.empty()) {
    for (int rank = 0; rank < size; ++rank) runs.push_back({rank, 1});
  }
  struct SeenNode {
    int number;
    int leader;
  };
  std::map<int, SeenNode> seen;
  std::optional<std::array<int, 2>> sample;
  std::vector<int> leaders;
  int rank = 0;
  for (HostMap::Run& run : runs) {
    const auto [entry, is_new] = seen.try_emplace(run.host, SeenNode{static_cast<int>(seen.size()), rank});
    if (!sample && (!is_new || run.ranks > 1)) sample = {entry->second.leader, is_new ? rank + 1 : rank};
    if (is_new) leaders.push_back(rank);
    run.host = entry->second.number;
    rank += run.ranks;
  }
  return {sample ? HostMap(runs) : HostMap::one_host_per_rank(size), sample, std::move(leaders)};
}

CpuMask own_cpus() {
  CpuMask cpus;
  for (const int cpu : allowed_cpus()) cpus.set(cpu);
  return cpus;
}

void allow_tracing_by(pid_t neighbour) {
  if (const std::optional<pid_t> ancestor = common_ancestor(neighbour)) allow_tracing_by_descendants_of(*ancestor);
}

bool becomes_readable(int descriptor, base::Clock::time_point deadline) {
  return await_any({{descriptor, POLLIN, 0}}, deadline);
}

void serve_local_ranks(const base::Listener& listener, const Group& neighbours, Job& job,
                       HostSupervisor::Connections& supervised) {
  const int ranks = neighbours.size();
  const auto deadline = base::Clock::now() + join_timeout;
  struct Client {
    int rank;
    Channel channel;
    base::Descriptor link;
  };
  std::vector<Client> clients;
  CpuMask cpus = own_cpus();
  while (std::ssize(clients) < ranks - 1) {
    if (!becomes_readable(listener.descriptor(), deadline)) {
      fail(ErrorClass::other, "only {} of the {} ranks on this host came for its shared memory within {} s",
           clients.size() + 1, ranks, join_timeout.count());
    }
    std::optional<Channel> client = listener.accept();
    if (!client) continue;
    const std::optional<pid_t> process = client->trusted_peer();
    JoinRequest request;
    base::Descriptor link;
    if (!process || !becomes_readable(client->descriptor(), deadline) ||
        client->receive(request, Channel::Wait::no, {&link, 1}) != Channel::ReceiveResult::message) {
      continue;
    }
    if (clients.empty()) allow_tracing_by(*process);
    cpus |= request.allowed_cpus;
    clients.push_back({static_cast<int>(request.rank), std::move(*client), std::move(link)});
  }

  const std::optional<int> quota = cpu_quota(base::read_system_file("/proc/self/cgroup"), "/sys/fs/cgroup");
  job.oversubscribed = std::cmp_greater(ranks, cpus.count()) || ranks > quota.value_or(ranks);
  job.memory = base::make_memory_file("starling");
  for (auto& [rank, channel, link] : clients) {
    channel.send(LeaderReply{job.oversubscribed}, Channel::Wait::yes, {&job.memory, 1});
    if (link) supervised.links.add_on_node(std::move(link), TreeLinks::Peer::child, rank);
    supervised.ranks.emplace(rank, std::move(channel));
  }
}

/// Returns the connection to the leader. `link` may be empty.
Channel join_leader(int leader, const BootstrapCard& card, Job& job, const base::Descriptor& link) {
  if (card.network_namespace != network_namespace_id()) {
    fail(ErrorClass::other,
         "the launcher put ranks {} and {} on one node, but they are in different network namespaces, unlike the "
         "job's first ranks. Give all the ranks of a node one network namespace, or give each its own",
         leader, job.rank);
  }
  Channel connection = Channel::connect(card.socket_name());
  const std::optional<pid_t> process = connection.trusted_peer();
  if (!process) fail(ErrorClass::other, "rank {}, on the same node, runs as another user", leader);
  allow_tracing_by(*process);

  LeaderReply reply;
  connection.send(JoinRequest{job.rank, own_cpus()}, Channel::Wait::yes, {&link, link ? 1U : 0U});
  if (connection.receive(reply, Channel::Wait::yes, {&job.memory, 1}) != Channel::ReceiveResult::message ||
      !job.memory) {
    fail(ErrorClass::other, "rank {} did not hand over this host's shared memory", leader);
  }
  job.oversubscribed = reply.oversubscribed != 0;
  return connection;
}

/// For a job whose ranks turn out to have a host each. They are then all leaders.
TreeLinks link_all_ranks(ProcessManager& manager, const Job& job, bool under_srun) {
  std::vector<int> leaders(job.size);
  std::iota(leaders.begin(), leaders.end(), 0);
  TreeLinks links(job.rank);
  links.invite_children(manager, leaders, job.rank, under_srun);
  manager.fence();
  links.call_parent(manager, leaders, job.rank);
  return links;
}

}  // namespace

BootstrapConnections bootstrap(ProcessManager& manager, Job& job, bool under_srun) {
  const Nodes nodes = number_nodes(manager.nodes(), job.size);
  const Ref<const Group> neighbours = nodes.map.neighbours(Process{job.rank});
  const int leader = static_cast<int>((*neighbours)[0]);

  const BootstrapCard card{.job_id = random_id(), .socket = random_id(), .network_namespace = network_namespace_id()};
  std::optional<base::Listener> listener;
  if (job.rank == leader) listener.emplace(card.socket_name());
  // The launcher copies every value to every node, so a rank does not put a card that nobody will read.
  if (listener || (nodes.sample && job.rank == nodes.sample->back())) {
    manager.put(bootstrap_key, std::as_bytes(std::span(&card, 1)));
  }
  const int node = nodes.map.host_of(Process{job.rank});
  HostSupervisor::Connections supervised{{}, TreeLinks(job.rank)};
  TreeLinks& links = supervised.links;
  if (listener) links.invite_children(manager, nodes.leaders, node, under_srun);
  manager.fence();

  job.id = card_of(manager, 0).job_id;
  if (nodes.sample && card_of(manager, nodes.sample->front()).network_namespace !=
                          card_of(manager, nodes.sample->back()).network_namespace) {
    job.hosts = HostMap::one_host_per_rank(job.size);
    job.oversubscribed = neighbours->size() > ::sysconf(_SC_NPROCESSORS_ONLN);
    job.memory = base::make_memory_file("starling");
    links = link_all_ranks(manager, job, under_srun);
    return {std::nullopt, std::move(supervised)};
  }
  job.hosts = nodes.map;
  if (listener) {
    serve_local_ranks(*listener, *neighbours, job, supervised);
    links.call_parent(manager, nodes.leaders, node);
    return {std::nullopt, std::move(supervised)};
  }
  if (!under_srun || Process{job.rank} != (*neighbours)[1]) {
    return {join_leader(leader, card_of(manager, leader), job, {}), std::nullopt};
  }
  auto [own_end, leaders_end] = base::make_stream_pair();
  links.add_on_node(std::move(own_end), TreeLinks::Peer::parent, leader);
  return {join_leader(leader, card_of(manager, leader), job, leaders_end), std::move(supervised)};
}

}  // namespace starling::job
