// The page's script draws everything from one JSON value, which is all that is added to the template. Names reach the
// script only as strings in that value, and they reach the document only as text nodes.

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
  return base::format(R"({{"host":{},"program":{},"seconds":{},"inside":{}}})", json_string(rank.host),
                      json_string(rank.program), rank.seconds, rank.mpi_seconds);
}

std::string procedure_json(const Profile::Procedure& procedure) {
  return base::format(R"({{"name":{},"calls":{},"bytes":{},"deviceBytes":{},"seconds":{},)"
                      R"("slowestRank":{},"slowestSeconds":{}}})",
                      json_string(procedure.name), procedure.calls, procedure.bytes, procedure.device_bytes,
                      procedure.seconds, procedure.slowest_rank, procedure.slowest_seconds);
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

}  // namespace

std::string page(const Profile& profile, std::string_view title) {
  const std::string_view text = page_template();
  const std::size_t marker = text.find(data_marker);
  return base::format(R"({}{{"title":{},"release":{},"ranks":{},"procedures":{},"deviceShare":{},)"
                      R"("sizes":{},"traffic":{}}}{})",
                      text.substr(0, marker), json_string(title), json_string(profile.release),
                      json_list(profile.ranks, rank_json), json_list(profile.procedures, procedure_json),
                      profile.device_share, json_list(profile.sizes, size_json),
                      json_list(profile.traffic, traffic_json), text.substr(marker + data_marker.size()));
}

}  // namespace starling::cli
