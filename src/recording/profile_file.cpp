#include "recording/profile_file.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "base/text.hpp"

namespace starling::recording {
namespace {

using nlohmann::json;

constexpr int format_version = 1;
constexpr std::array traffic_names{"point_to_point", "collective", "one_sided_written", "one_sided_read"};

double in_seconds(Nanoseconds time) { return static_cast<double>(time) / 1e9; }

std::string as_text(const json& value) { return value.dump(-1, ' ', false, json::error_handler_t::replace); }

/// The call sites of the whole job, each of which is listed once.
class SiteTable {
 public:
  std::size_t index_of(const Site& site) {
    const std::array names{site.procedure.view(), site.location.view(), site.function.view()};
    const auto [place, is_new] = indices_.try_emplace(names, list_.size());
    if (is_new) list_.push_back({{"procedure", names[0]}, {"location", names[1]}, {"function", names[2]}});
    return place->second;
  }

  [[nodiscard]] const json& list() const { return list_; }

 private:
  std::map<std::array<std::string_view, 3>, std::size_t> indices_;
  json list_ = json::array();
};

bool was_used(const Site& site) { return site.calls != 0 || site.bytes != 0; }

json procedures_of(const Recording& recording) {
  std::map<std::string_view, Site> totals;
  for (const Site& site : recording.sites) {
    if (!was_used(site)) continue;
    Site& total = totals[site.procedure.view()];
    total.calls += site.calls;
    total.bytes += site.bytes;
    total.device_bytes += site.device_bytes;
    total.time = std::min(total.time + site.time, longest_time);
  }
  json procedures = json::object();
  for (const auto& [name, total] : totals) {
    json& procedure = procedures[std::string(name)] = {
        {"calls", total.calls}, {"bytes", total.bytes}, {"seconds", in_seconds(total.time)}};
    if (total.device_bytes != 0) procedure["device_bytes"] = total.device_bytes;
  }
  return procedures;
}

json sites_of(const Recording& recording, const WaitStates& wait_states, SiteTable& table) {
  json list = json::array();
  for (std::size_t number = 0; number < recording.sites.size(); ++number) {
    const Site& site = recording.sites[number];
    if (!was_used(site)) continue;
    const Nanoseconds sampled = std::min(site.sampled_time, site.time);
    const Nanoseconds waiting = std::min(static_cast<Nanoseconds>(wait_states.waiting[number] * 1e9), sampled);
    list.push_back({table.index_of(site), site.calls, site.bytes, in_seconds(site.time), in_seconds(waiting),
                    in_seconds(sampled - waiting)});
  }
  return list;
}

json delays_of(const Recording& recording, const WaitStates& wait_states, SiteTable& table) {
  json list = json::array();
  for (const auto& [where, seconds] : wait_states.delays) {
    json delay{{"seconds", seconds}};
    if (where.previous != SiteNumber::none) delay["after"] = table.index_of(recording.site(where.previous));
    if (where.site != SiteNumber::none)
      delay[where.in_call ? "in" : "before"] = table.index_of(recording.site(where.site));
    list.push_back(std::move(delay));
  }
  return list;
}

void add_traffic(json& entry, std::vector<PeerTraffic> peers) {
  std::ranges::sort(peers, {}, &PeerTraffic::rank);
  for (std::size_t kind = 0; kind < traffic_names.size(); ++kind) {
    json& list = entry[traffic_names[kind]] = json::array();
    for (const PeerTraffic& peer : peers) {
      const auto [messages, bytes] = peer.counts[kind];
      if (messages != 0) list.push_back({peer.rank, messages, bytes});
    }
  }
}

json entry_of(int rank, const Recording& recording, const WaitStates& wait_states, SiteTable& table) {
  const Header& header = recording.header;
  json entry{{"rank", rank},
             {"host", header.host.view()},
             {"program", header.program.view()},
             {"seconds", in_seconds(header.time)},
             {"mpi_seconds", in_seconds(header.time_in_mpi)},
             {"finalized", header.finalized != 0},
             {"procedures", procedures_of(recording)},
             {"sites", sites_of(recording, wait_states, table)},
             {"delays", delays_of(recording, wait_states, table)},
             {"sizes", json::array()}};
  for (std::size_t bits = 0; bits < header.sizes.size(); ++bits) {
    if (header.sizes[bits] != 0) entry["sizes"].push_back({std::uint64_t{1} << bits >> 1, header.sizes[bits]});
  }
  add_traffic(entry, recording.peers);
  return entry;
}

}  // namespace

std::string profile_members(const Recordings& recordings, const std::map<int, WaitStates>& wait_states) {
  const Header& first = recordings.begin()->second.header;
  Recording lost;
  lost.header.host = decltype(first.host)("(lost)");
  lost.header.program = first.program;
  const WaitStates no_waits;

  SiteTable table;
  std::string ranks;
  for (int rank = 0; rank < first.job_size; ++rank) {
    const auto recording = recordings.find(rank);
    const auto waits = wait_states.find(rank);
    ranks += rank == 0 ? "" : ",\n";
    ranks += as_text(entry_of(rank, recording == recordings.end() ? lost : recording->second,
                              waits == wait_states.end() ? no_waits : waits->second, table));
  }
  return base::format(
      "\"format\":\"starling-profile\",\"version\":{},\"starling\":\"{}\",\n\"sites\":{},\n\"ranks\":[\n{}\n]",
      format_version, base::version(), as_text(table.list()), ranks);
}

std::string json_string(std::string_view text) { return as_text(text); }

}  // namespace starling::recording
