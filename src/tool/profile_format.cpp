#include "tool/profile_format.hpp"

#include <nlohmann/json.hpp>
#include <sys/utsname.h>

#include <cerrno>

#include "base/text.hpp"

namespace starling::tool::profile {
namespace {

using nlohmann::json;

constexpr int format_version = 1;
constexpr std::array traffic_names{"point_to_point", "collective", "one_sided_written", "one_sided_read"};

double in_seconds(base::Clock::duration time) { return std::chrono::duration<double>(time).count(); }

std::string entry_as_json(int rank, const char* host, const RankProfile& profile) {
  json entry{{"rank", rank},
             {"host", host},
             {"program", program_invocation_name},
             {"seconds", in_seconds(profile.time)},
             {"mpi_seconds", in_seconds(profile.time_in_mpi)},
             {"procedures", json::object()},
             {"sizes", json::array()}};
  for (const auto& [name, totals] : profile.procedures) {
    json& procedure = entry["procedures"][std::string(name)] = {
        {"calls", totals.calls}, {"bytes", totals.bytes}, {"seconds", in_seconds(totals.time)}};
    if (totals.device_bytes != 0) procedure["device_bytes"] = totals.device_bytes;
  }
  for (std::size_t bits = 0; bits < profile.sizes.size(); ++bits) {
    if (profile.sizes[bits] != 0) entry["sizes"].push_back({std::uint64_t{1} << bits >> 1, profile.sizes[bits]});
  }
  for (std::size_t kind = 0; kind < traffic_names.size(); ++kind) {
    json& list = entry[traffic_names[kind]] = json::array();
    for (const auto& [peer, totals] : profile.peers) {
      if (totals[kind].messages != 0) list.push_back({peer, totals[kind].messages, totals[kind].bytes});
    }
  }
  return entry.dump(-1, ' ', false, json::error_handler_t::replace);
}

}  // namespace

std::string rank_as_json(int rank, const RankProfile& profile) {
  utsname system{};
  ::uname(&system);
  return entry_as_json(rank, static_cast<const char*>(system.nodename), profile);
}

std::string lost_rank_as_json(int rank) { return entry_as_json(rank, "(lost)", {}); }

std::string profile_as_json(std::string_view ranks) {
  return base::format("{{\"format\":\"starling-profile\",\"version\":{},\"starling\":\"{}\",\"ranks\":[\n{}\n]}}\n",
                      format_version, base::version(), ranks);
}

}  // namespace starling::tool::profile
