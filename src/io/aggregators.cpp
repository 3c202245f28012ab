#include "io/aggregators.hpp"

#include <algorithm>
#include <limits>
#include <unordered_map>

#include "base/system_file.hpp"
#include "coll/sequence/forms.hpp"
#include "comm/info.hpp"
#include "io/error_agreement.hpp"
#include "job/job.hpp"

namespace starling::io {
namespace {

coll::Coroutine gather_host_names(coll::Exchange& exchange, std::span<std::uint64_t> names) {
  const coll::OrInPlace<Buffer> in_place;
  const coll::Blocks receive_buffer(Buffer::of_value(names[0]));
  co_await coll::allgather(exchange, in_place, receive_buffer);
}

std::string_view without_spaces(std::string_view text) {
  while (text.starts_with(' ')) text.remove_prefix(1);
  while (text.ends_with(' ')) text.remove_suffix(1);
  return text;
}

/// Returns the number of aggregators for the digest of each name in a list of `NAME[:COUNT]`, where either part may be
/// `*`. The result is empty if the list is invalid.
std::unordered_map<std::uint64_t, int> parse_config_list(std::string_view list) {
  std::unordered_map<std::uint64_t, int> counts;
  while (!list.empty()) {
    std::string_view entry = base::take_field(list, ',');
    const std::string_view name = without_spaces(base::take_field(entry, ':'));
    entry = without_spaces(entry);
    const int count = entry.empty()  ? 1
                      : entry == "*" ? std::numeric_limits<int>::max()
                                     : base::parse_number<int>(entry).value_or(-1);
    if (name.empty() || count < 0) return {};
    counts.emplace(digest(name), count);
  }
  return counts;
}

}  // namespace

// Names tell hosts apart because the job's map does not: its numbers mean nothing to the ranks of another job.
Ref<const Aggregators> Aggregators::find(coll::CollectiveComm& comm, bool synchronous_writes) {
  std::vector<std::uint64_t> names(comm.size(), digest(comm::host_name()));
  if (job::current().hosts.single_host() && !comm.group().has_connected_processes()) {
    // Ranks in containers may share memory and still differ in their host's name.
    broadcast_from_first_rank(comm, Buffer::of_value(names[0]));
    std::ranges::fill(names, std::uint64_t{names[0]});
  } else {
    coll::run<gather_host_names>(comm, std::span(names));
  }

  std::vector<Host> hosts;
  std::unordered_map<std::uint64_t, std::size_t> indices;
  for (int rank = 0; rank < comm.size(); ++rank) {
    const auto [index, is_new] = indices.emplace(names[rank], hosts.size());
    if (is_new) hosts.push_back({names[rank], {}});
    hosts[index->second].ranks.push_back(rank);
    ++hosts[index->second].allowed;
  }
  const bool all_by_default = hosts.size() == 1 || synchronous_writes;
  return base::make<Aggregators>(std::move(hosts), all_by_default, "");
}

Aggregators::Aggregators(std::vector<Host> hosts, bool all_by_default, std::string config_list)
    : Object(base::Kind::internal),
      hosts_(std::move(hosts)),
      all_by_default_(all_by_default),
      config_list_(std::move(config_list)) {}

Ref<const Aggregators> Aggregators::with_config_list(const std::string& list) const {
  const auto counts = parse_config_list(list);
  const auto others = counts.find(digest("*"));
  std::vector<Host> hosts = hosts_;
  for (Host& host : hosts) {
    const auto entry = counts.contains(host.name) ? counts.find(host.name) : others;
    host.allowed = entry == counts.end() ? 0 : std::min(entry->second, static_cast<int>(host.ranks.size()));
  }
  if (std::ranges::none_of(hosts, &Host::allowed)) return {};
  return base::make<Aggregators>(std::move(hosts), true, list);
}

int Aggregators::limit(int cb_nodes, Count osts) const {
  int allowed = 0;
  for (const Host& host : hosts_) allowed += host.allowed;
  if (cb_nodes > 0) return std::min(cb_nodes, allowed);
  if (all_by_default_) return allowed;
  return static_cast<int>(std::min<Count>(std::max<Count>(std::ssize(hosts_), osts), allowed));
}

std::vector<int> Aggregators::choose(int count) const {
  std::vector<int> shares(hosts_.size());
  for (std::size_t host = 0; count > 0; host = (host + 1) % hosts_.size()) {
    if (shares[host] == hosts_[host].allowed) continue;
    ++shares[host];
    --count;
  }
  // A host's aggregators are spread evenly over its ranks, and so over its NUMA nodes.
  std::vector<int> chosen;
  for (std::size_t host = 0; host < hosts_.size(); ++host) {
    const std::vector<int>& ranks = hosts_[host].ranks;
    for (int index = 0; index < shares[host]; ++index) chosen.push_back(ranks[index * ranks.size() / shares[host]]);
  }
  std::ranges::sort(chosen);
  return chosen;
}

}  // namespace starling::io
