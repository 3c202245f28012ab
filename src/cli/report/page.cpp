// The page's script draws everything from one JSON value, which is all that is added to the template. Names reach the
// script only as strings in that value, and they reach the document only as text nodes.

#include <utility>

#include "base/text.hpp"
#include "cli/report/page_template.hpp"
#include "cli/report/views.hpp"
#include "cli/report/wording.hpp"

namespace starling::cli {
namespace {

constexpr std::string_view data_marker = "{{profile}}";

/// This also escapes "<", so that no name can end the script element or open a comment in it.
std::string json_string(std::string_view name) {
  std::string text = "\"";
  for (const char byte : base::printable(name)) {
    if (byte == '"' || byte == '\\' || byte == '<') {
      text += base::format("\\u{:04x}", static_cast<int>(byte));
    } else {
      text += byte;
    }
  }
  return text + '"';
}

template <typename Items, typename Describe>
std::string json_list(const Items& items, Describe describe) {
  std::string text = "[";
  for (const auto& item : items) {
    if (text.size() > 1) text += ',';
    text += describe(item);
  }
  text += ']';
  return text;
}

std::string rank_json(const Profile::Rank& rank) {
  return base::format(R"({{"host":{},"program":{},"seconds":{},"inside":{},"finalized":{}}})", json_string(rank.host),
                      json_string(rank.program), rank.seconds, rank.mpi_seconds, rank.finalized);
}

std::string procedure_json(const Profile::Procedure& procedure) {
  return base::format(R"({{"name":{},"calls":{},"bytes":{},"deviceBytes":{},"seconds":{},)"
                      R"("slowestRank":{},"slowestSeconds":{}}})",
                      json_string(procedure.name), procedure.calls, procedure.bytes, procedure.device_bytes,
                      procedure.seconds, procedure.slowest_rank, procedure.slowest_seconds);
}

std::string site_json(const Profile::Site& site) {
  return base::format(R"({{"procedure":{},"location":{},"function":{},"calls":{},"bytes":{},"seconds":{},"waiting":{},)"
                      R"("moving":{}}})",
                      json_string(site.procedure), json_string(site.location), json_string(site.function), site.calls,
                      site.bytes, site.seconds, site.waiting_seconds, site.moving_seconds);
}

std::string delay_json(const Profile::Delay& delay) {
  return base::format(R"({{"place":{},"seconds":{},"lateRanks":{},"latestRank":{},"latestSeconds":{}}})",
                      json_string(delay.place), delay.seconds, delay.late_ranks, delay.latest_rank,
                      delay.latest_seconds);
}

std::string size_json(const Profile::Size& size) {
  return base::format(R"({{"least":{},"calls":{}}})", size.least, size.calls);
}

/// The pairs form one flat list of four numbers each, since a browser is slow to make a million small lists.
std::string traffic_json(const Profile::Traffic& traffic) {
  const auto numbers = [](const Profile::Pair& pair) {
    return base::format("{},{},{},{}", pair.from, pair.to, pair.messages, pair.bytes);
  };
  return base::format(R"({{"kind":"{}","title":"{}","messages":{},"bytes":{},"pairs":{}}})", traffic.kind,
                      traffic.title, traffic.messages, traffic.bytes, json_list(traffic.pairs, numbers));
}

/// Calls and messages form flat lists too. A call's start counts from the end of the call before it.
std::string timeline_json(const Timeline& timeline) {
  const auto site = [](const Timeline::Site& each) {
    return base::format(R"({{"procedure":{},"location":{}}})", json_string(each.procedure), json_string(each.location));
  };
  const auto track = [](const Timeline::Track& each) {
    const auto call = [end = std::int64_t{0}](const Timeline::Call& next) mutable {
      return base::format("{},{},{}", next.start - std::exchange(end, next.end), next.end - next.start, next.site);
    };
    return base::format(R"({{"rank":{},"calls":{}}})", each.rank, json_list(each.calls, call));
  };
  const auto message = [](const Timeline::Message& each) {
    return base::format("{},{},{},{}", each.sender.track, each.sender.time, each.receiver.track, each.receiver.time);
  };
  return base::format(R"({{"full":{},"sites":{},"tracks":{},"messages":{}}})", timeline.full,
                      json_list(timeline.sites, site), json_list(timeline.tracks, track),
                      json_list(timeline.messages, message));
}

}  // namespace

std::string page(const Profile& profile, std::string_view title) {
  const std::string_view text = page_template();
  const std::size_t marker = text.find(data_marker);
  return base::format(
      R"({}{{"title":{},"release":{},"ranks":{},"procedures":{},"deviceShare":{},)"
      R"("sizes":{},"traffic":{},"sites":{},"delays":{},"timeline":{}}}{})",
      text.substr(0, marker), json_string(title), json_string(profile.release), json_list(profile.ranks, rank_json),
      json_list(profile.procedures, procedure_json), profile.device_share, json_list(profile.sizes, size_json),
      json_list(profile.traffic, traffic_json), json_list(profile.sites, site_json),
      json_list(profile.delays, delay_json), profile.timeline ? timeline_json(*profile.timeline) : "null",
      text.substr(marker + data_marker.size()));
}

}  // namespace starling::cli
