#include "launcher/placement/rank_map.hpp"

#include <unistd.h>

#include <algorithm>
#include <map>
#include <span>

#include "base/host_name.hpp"
#include "job/environment.hpp"
#include "launcher/options/rankfile.hpp"
#include "launcher/options/text_file.hpp"
#include "launcher/placement/cpu_binding.hpp"

namespace starling::launcher {
namespace {

/// Slots on one host, which is given by its number.
struct SlotPool {
  int host;
  std::int64_t slots;
  std::int64_t most;
  std::int64_t taken = 0;
};

/// A host's turn has no limit: it takes all its ranks at once.
constexpr int whole_turn = Plan::max_ranks;

class HostMapper {
 public:
  HostMapper(Plan& plan, const std::vector<std::string>& own_names, const Machine& machine);

  /// Maps the ranks of applications that share a list of hosts. The list is empty if they run on this host.
  void assign(std::span<Application> applications, const HostList& list);
  /// Maps all the ranks. `list` has the hosts that the rankfile may give by number.
  void follow_rankfile(const HostList& list);
  RankMap finish();

 private:
  int assume_parts(HardwareLevel level);
  int number_of(const std::string& host);
  std::vector<SlotPool> make_pools(const HostList& list);
  void fill(std::vector<SlotPool>& pools, int ranks);
  void deal(std::vector<SlotPool> pools, int turn);
  void append(int host, int ranks);

  Plan& plan_;
  const PlacementPolicy& policy_ = plan_.policy;
  const Machine& machine_;
  std::optional<int> per_host_ = plan_.ranks_per_host;
  int mapping_turn_ = whole_turn;    ///< How many ranks a host takes before the next one does.
  std::optional<int> ranking_turn_;  ///< The same for their numbers, unless they keep the order of the mapping.
  bool uses_slots_ = false;          ///< Whether the slots have decided the number of ranks, or their hosts.
  std::vector<std::string> names_;
  std::map<std::string, int> numbers_;
  std::vector<job::HostMap::Run> runs_;
  std::int64_t size_ = 0;
};

HostMapper::HostMapper(Plan& plan, const std::vector<std::string>& own_names, const Machine& machine)
    : plan_(plan), machine_(machine), names_{own_names.front()} {
  for (const std::string& name : own_names) numbers_[lower_case(name)] = 0;
  const HardwareLevel level = policy_.mapping_level();
  if (policy_.ranks_per_part && !per_host_) {
    per_host_ =
        std::min<std::int64_t>(std::int64_t{*policy_.ranks_per_part} * assume_parts(level), Plan::max_ranks + 1);
  }
  if (!policy_.ranks_per_part && (policy_.spans_hosts || level == HardwareLevel::machine)) {
    mapping_turn_ = assume_parts(level);
  }
  if (const std::optional<Ranking> ranking = policy_.rank_by) {
    const bool across_hosts =
        ranking->order == Ranking::Order::span ||
        (ranking->order == Ranking::Order::round_robin && ranking->level == HardwareLevel::machine);
    ranking_turn_ = across_hosts ? assume_parts(ranking->level.value_or(level)) : whole_turn;
  } else if (mapping_turn_ == whole_turn) {
    ranking_turn_ = whole_turn;
  }
}

int HostMapper::assume_parts(HardwareLevel level) {
  if (level == HardwareLevel::machine) return 1;
  return plan_.assumed_parts.emplace_back(PartCount{level, count_parts(policy_, level, machine_)}).count;
}

int HostMapper::number_of(const std::string& host) {
  const auto [number, is_new] = numbers_.try_emplace(lower_case(host), static_cast<int>(names_.size()));
  if (is_new) names_.push_back(host);
  return number->second;
}

void HostMapper::assign(std::span<Application> applications, const HostList& list) {
  std::vector<SlotPool> pools = make_pools(list.empty() ? HostList{{names_.front()}} : list);
  if (pools.empty()) fail(ErrorClass::arg, "no rank may run on mpiexec's own host, but the job has no other");
  std::int64_t slots = 0;
  std::int64_t most = 0;
  for (const SlotPool& pool : pools) {
    slots += std::min(pool.slots, pool.most);
    most += pool.most;
  }
  const bool fills_slots = applications.size() == 1 && !applications.front().counted;
  std::int64_t ranks = 0;
  for (const Application& application : applications) ranks += fills_slots ? slots : application.ranks;
  size_ += ranks;
  if (size_ > Plan::max_ranks) fail(ErrorClass::arg, "a job has at most {} ranks", base::grouped(Plan::max_ranks));
  if (ranks > most) fail(ErrorClass::arg, "there are {} ranks to place, but max_slots allows {}", ranks, most);
  const std::int64_t room = list.empty() && !per_host_ ? std::ssize(machine_.allowed) : slots;
  if (!policy_.may_oversubscribe && ranks > room) {
    fail(ErrorClass::arg, "there are {} ranks to place, but nooversubscribe allows {}", ranks, room);
  }
  uses_slots_ |= fills_slots || pools.size() > 1;
  if (fills_slots) applications.front().ranks = static_cast<int>(ranks);

  fill(pools, static_cast<int>(ranks));
  if (!ranking_turn_) return;
  if (*ranking_turn_ != mapping_turn_ && applications.size() > 1 && pools.size() > 1) {
    fail(ErrorClass::arg, "--rank-by would move ranks between the programs. Give each program its own list of hosts");
  }
  deal(std::move(pools), *ranking_turn_);
}

void HostMapper::follow_rankfile(const HostList& list) {
  const std::string& path = plan_.rankfile;
  const std::map<int, RankPlace> places =
      parse_rankfile(read_text_file(path, "rankfile"), path, list.empty() ? HostList{{names_.front()}} : list);
  Application& first = plan_.applications.front();
  if (plan_.applications.size() == 1 && !first.counted) first.ranks = places.rbegin()->first + 1;
  for (int rank = 0, size = plan_.size(); rank < size; ++rank) {
    const auto place = places.find(rank);
    if (place == places.end()) fail(ErrorClass::arg, "the rankfile {} has no line for rank {}", path, rank);
    append(number_of(place->second.host), 1);
    plan_.rank_cpus.push_back(place->second.cpus);
  }
}

/// Makes a pool for each entry of the list. If the hosts take turns or have one count, a host's entries share a pool.
std::vector<SlotPool> HostMapper::make_pools(const HostList& list) {
  const bool pools_by_host = mapping_turn_ != whole_turn || ranking_turn_ != whole_turn || per_host_;
  std::vector<SlotPool> pools;
  std::map<int, std::size_t> first_pools;
  for (const HostSlots& slots : list) {
    const int host = number_of(slots.host);
    if (host == 0 && policy_.avoids_own_host) continue;
    const auto [first, is_first] = first_pools.try_emplace(host, pools.size());
    SlotPool& pool = !is_first && pools_by_host ? pools[first->second] : pools.emplace_back(SlotPool{host, 0, 0});
    pool.slots = per_host_ ? *per_host_ : pool.slots + (policy_.one_per_entry ? 1 : slots.count);
    pool.most += slots.most.value_or(Plan::max_ranks);
  }
  return pools;
}

/// Each step places a rank, so this takes time in proportion to the ranks and the pools.
void HostMapper::fill(std::vector<SlotPool>& pools, int ranks) {
  std::vector<SlotPool*> unfilled;
  unfilled.reserve(pools.size());
  for (SlotPool& pool : pools) unfilled.push_back(&pool);
  for (std::int64_t pass = 1; ranks > 0; ++pass) {
    const auto free_slots = [pass](const SlotPool* pool) {
      return std::min(pool->slots * pass, pool->most) - pool->taken;
    };
    for (std::vector<SlotPool*> open = unfilled; ranks > 0 && !open.empty();) {
      for (SlotPool* pool : open) {
        const int count = static_cast<int>(std::min<std::int64_t>({free_slots(pool), ranks, mapping_turn_}));
        pool->taken += count;
        ranks -= count;
        if (!ranking_turn_) append(pool->host, count);
      }
      std::erase_if(open, [&](const SlotPool* pool) { return free_slots(pool) == 0; });
    }
    std::erase_if(unfilled, [](const SlotPool* pool) { return pool->taken == pool->most; });
  }
}

/// Numbers the ranks that the pools have taken.
void HostMapper::deal(std::vector<SlotPool> pools, int turn) {
  while (!pools.empty()) {
    for (SlotPool& pool : pools) {
      const int count = static_cast<int>(std::min<std::int64_t>(pool.taken, turn));
      append(pool.host, count);
      pool.taken -= count;
    }
    std::erase_if(pools, [](const SlotPool& pool) { return pool.taken == 0; });
  }
}

void HostMapper::append(int host, int ranks) {
  if (ranks == 0) return;
  if (runs_.empty() || runs_.back().host != host) runs_.push_back({host, 0});
  runs_.back().ranks += ranks;
}

/// The result leaves out the hosts that got no rank.
RankMap HostMapper::finish() {
  if (plan_.input_rank >= plan_.size()) {
    fail(ErrorClass::arg, "--stdin names a rank that the job does not have. Its last one is {}", plan_.size() - 1);
  }
  if (!uses_slots_) plan_.assumed_parts.clear();
  RankMap rank_map{{names_.front()}, std::move(runs_)};
  std::map<int, int> kept{{0, 0}};
  for (job::HostMap::Run& run : rank_map.runs) {
    const auto [number, is_new] = kept.try_emplace(run.host, static_cast<int>(kept.size()));
    if (is_new) rank_map.hosts.push_back(names_[run.host]);
    run.host = number->second;
  }
  if (rank_map.hosts.size() > max_hosts) fail(ErrorClass::arg, "a job has at most {} hosts", base::grouped(max_hosts));
  return rank_map;
}

HostList default_hosts(const Plan& plan) try {
  return plan.default_hostfile.empty() ? HostList{} : read_default_hostfile(plan.default_hostfile);
} catch (const base::Error& error) {
  if (plan.hostfile_variable.empty()) throw;
  fail(ErrorClass::arg, "{}: {}", plan.hostfile_variable, error.what());
}

}  // namespace

std::vector<int> RankMap::ranks_on(int host) const {
  std::vector<int> ranks;
  for (int first = 0; const job::HostMap::Run& run : runs) {
    for (int rank = first; run.host == host && rank < first + run.ranks; ++rank) ranks.push_back(rank);
    first += run.ranks;
  }
  return ranks;
}

RankMap map_ranks_to_hosts(Plan& plan, const std::vector<std::string>& own_names, const HostList& allocation,
                           const Machine& machine) {
  const auto hosts_of = [&](Application& application) -> const HostList& {
    if (!application.hostfile.empty()) application.hosts = read_hostfile(application.hostfile);
    if (application.hosts.empty() && allocation.empty()) application.hosts = default_hosts(plan);
    for (HostSlots& entry : application.hosts) {
      if (!entry.counted) entry.count = plan.default_slots;
    }
    return application.hosts.empty() ? allocation : application.hosts;
  };
  HostMapper mapper(plan, own_names, machine);
  if (!plan.rankfile.empty()) {
    mapper.follow_rankfile(hosts_of(plan.applications.front()));
    return mapper.finish();
  }
  const auto has_list = [](const Application& each) { return !each.hosts.empty() || !each.hostfile.empty(); };
  for (auto first = plan.applications.begin(); first != plan.applications.end();) {
    const auto end = std::find_if(first + 1, plan.applications.end(), has_list);
    mapper.assign({first, end}, hosts_of(*first));
    first = end;
  }
  return mapper.finish();
}

std::vector<std::string> own_host_names() {
  const std::string name = base::host_name();
  std::vector<std::string> names{name, name.substr(0, name.find('.')), "localhost", "127.0.0.1", "::1"};
  // Slurm sets this for a batch script or a task. A node's name in Slurm may differ from its host name.
  const std::string_view node = job::text_in("SLURMD_NODENAME");
  if (!node.empty()) names.emplace_back(node);
  return names;
}

}  // namespace starling::launcher
