// A recording (layout.hpp) as it travels to the process that writes the job's files, and as that process holds it.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/descriptor.hpp"
#include "recording/layout.hpp"

namespace starling::recording {

/// Copies what is in use of a recording on this host. Of one that has been written it copies only the Identity.
/// It leaves out the events that would take it past `most_bytes`.
std::string snapshot(const base::Descriptor& file, std::size_t most_bytes = SIZE_MAX);

/// Every site number and rank in it exists, and every time is in range. A call that had not returned ends at the
/// snapshot.
struct Recording {
  Header header;
  std::vector<Site> sites;
  std::vector<PeerTraffic> peers;
  std::vector<Event> events;

  [[nodiscard]] const Site& site(SiteNumber number) const { return sites[static_cast<std::size_t>(number)]; }
};

/// The key is the rank. All are of one job, and there is at least one. A rank that is missing is lost.
using Recordings = std::map<int, Recording>;

/// Removes a snapshot from the front of `bytes`. Returns nothing if it is damaged, as by a rank's wild stores.
std::optional<Recording> read_snapshot(std::string_view& bytes);

}  // namespace starling::recording
