#include "job/meeting.hpp"

#include <poll.h>

#include <algorithm>
#include <array>
#include <bitset>
#include <cstring>
#include <map>

#include "base/channel.hpp"
#include "base/clock.hpp"
#include "base/error.hpp"
#include "base/mapping.hpp"
#include "base/system_file.hpp"
#include "job/ancestry.hpp"
#include "job/cpus.hpp"
#include "job/place.hpp"
#include "job/protocol.hpp"

namespace starling::job {
namespace {

using base::Channel;

/// Every rank has passed the fence by then, so only one that has died or been stopped takes this long.
constexpr std::chrono::seconds patience{120};

struct Note {
  std::uint64_t job_id;  ///< Rank 0's counts.
  std::uint64_t socket;
  std::uint64_t place;

  [[nodiscard]] std::string socket_name() const { return base::format("starling-host-{:016x}", socket); }
};

/// A set of CPUs, from a visitor.
using Visit = std::bitset<max_cpus>;

/// The host's memory comes with it.
struct Answer {
  std::uint32_t crowded = 0;
};

Note note_of(ProcessManager& manager, int rank) {
  const std::vector<std::byte> bytes = manager.get(rank, "note");
  if (bytes.size() != sizeof(Note)) fail(ErrorClass::other, "rank {} uses another release of Starling", rank);
  Note note{};
  std::memcpy(&note, bytes.data(), sizeof note);
  return note;
}

struct Nodes {
  HostMap map;
  std::optional<std::array<int, 2>> sample;  ///< Nothing if no node has two ranks.
};

/// Numbers the nodes from zero, which a launcher need not do.
Nodes survey(std::vector<HostMap::Run> runs, int size) {
  if (runs.empty()) return {HostMap::apart(size), std::nullopt};
  struct Node {
    int number;
    int first_rank;
  };
  std::map<int, Node> seen;
  std::optional<std::array<int, 2>> sample;
  int rank = 0;
  for (HostMap::Run& run : runs) {
    const auto [entry, is_new] = seen.try_emplace(run.host, Node{static_cast<int>(seen.size()), rank});
    if (!sample && (!is_new || run.ranks > 1)) sample = {entry->second.first_rank, is_new ? rank + 1 : rank};
    run.host = entry->second.number;
    rank += run.ranks;
  }
  return {HostMap(runs), sample};
}

Visit own_cpus() {
  Visit cpus;
  for (const int cpu : allowed_cpus()) cpus.set(cpu);
  return cpus;
}

void admit_relatives_of(pid_t neighbour) {
  if (const std::optional<pid_t> ancestor = common_ancestor(neighbour)) admit_descendants_of(*ancestor);
}

bool becomes_readable(int descriptor, base::Clock::time_point deadline) {
  for (pollfd source{descriptor, POLLIN, 0};;) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - base::Clock::now()).count();
    const int ready = ::poll(&source, 1, left > 0 ? static_cast<int>(left) : 0);
    if (ready >= 0) return ready > 0;
    if (errno != EINTR) base::fail_system("wait for the other ranks on this host");
  }
}

void receive_visitors(const base::Listener& listener, int ranks, Job& job) {
  const auto deadline = base::Clock::now() + patience;
  std::vector<Channel> visitors;
  Visit cpus = own_cpus();
  while (std::ssize(visitors) < ranks - 1) {
    if (base::Clock::now() > deadline || !becomes_readable(listener.descriptor(), deadline)) {
      fail(ErrorClass::other, "only {} of the {} ranks on this host came for its shared memory within {} s",
           visitors.size() + 1, ranks, patience.count());
    }
    std::optional<Channel> visitor = listener.accept();
    if (!visitor) continue;
    const std::optional<pid_t> process = visitor->trusted_peer();
    Visit visit;
    if (!process || !becomes_readable(visitor->descriptor(), deadline) ||
        visitor->receive(visit, Channel::Wait::no) != Channel::Receipt::message) {
      continue;
    }
    if (visitors.empty()) admit_relatives_of(*process);
    cpus |= visit;
    visitors.push_back(std::move(*visitor));
  }

  const std::optional<int> quota = cpu_quota(base::read_system_file("/proc/self/cgroup"), "/sys/fs/cgroup");
  job.crowded = std::cmp_greater(ranks, cpus.count()) || ranks > quota.value_or(ranks);
  job.memory = base::make_memory_file("starling");
  for (const Channel& visitor : visitors) visitor.send(Answer{job.crowded}, Channel::Wait::yes, {&job.memory, 1});
}

void visit(int first_rank, const Note& note, Job& job) {
  if (note.place != this_place()) {
    fail(ErrorClass::other,
         "the launcher put ranks {} and {} on one node, but they are in different network namespaces, unlike the "
         "job's first ranks. Give all the ranks of a node one network namespace, or give each its own",
         first_rank, job.rank);
  }
  const Channel host = Channel::connect(note.socket_name());
  const std::optional<pid_t> process = host.trusted_peer();
  if (!process) fail(ErrorClass::other, "rank {}, on the same node, runs as another user", first_rank);
  admit_relatives_of(*process);

  Answer answer;
  host.send(own_cpus(), Channel::Wait::yes);
  if (host.receive(answer, Channel::Wait::yes, {&job.memory, 1}) != Channel::Receipt::message || !job.memory) {
    fail(ErrorClass::other, "rank {} did not hand over this host's shared memory", first_rank);
  }
  job.crowded = answer.crowded != 0;
}

}  // namespace

void meet(ProcessManager& manager, Job& job) {
  const Nodes nodes = survey(manager.nodes(), job.size);
  const Ref<const Group> neighbours = nodes.map.neighbours(Process{job.rank});
  const int first_rank = static_cast<int>((*neighbours)[0]);

  const Note note{.job_id = random_id(), .socket = random_id(), .place = this_place()};
  std::optional<base::Listener> listener;
  if (job.rank == first_rank) listener.emplace(note.socket_name());
  // The launcher copies notes to every node, so a rank leaves out one that nobody will read.
  if (listener || (nodes.sample && job.rank == nodes.sample->back())) {
    manager.put("note", std::as_bytes(std::span(&note, 1)));
  }
  manager.fence();

  job.id = note_of(manager, 0).job_id;
  if (nodes.sample && note_of(manager, nodes.sample->front()).place != note_of(manager, nodes.sample->back()).place) {
    job.hosts = HostMap::apart(job.size);
    job.crowded = neighbours->size() > ::sysconf(_SC_NPROCESSORS_ONLN);
    job.memory = base::make_memory_file("starling");
    return;
  }
  job.hosts = nodes.map;
  if (listener) return receive_visitors(*listener, neighbours->size(), job);
  visit(first_rank, note_of(manager, first_rank), job);
}

}  // namespace starling::job
