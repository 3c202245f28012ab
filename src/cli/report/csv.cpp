#include "base/text.hpp"
#include "cli/report/views.hpp"

namespace starling::cli {

std::string csv(const Profile& profile) {
  std::string rows = "kind,from,to,messages,bytes\n";
  for (const Profile::Traffic& traffic : profile.traffic) {
    for (const Profile::Pair& pair : traffic.pairs) {
      rows += base::format("{},{},{},{},{}\n", traffic.kind, pair.from, pair.to, pair.messages, pair.bytes);
    }
  }
  return rows;
}

}  // namespace starling::cli
