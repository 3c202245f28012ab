// What an origin tells a target of its accesses, so that the target can compare them with those of other origins.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "check/one_sided/access_set.hpp"
#include "coll/algorithms/exchange.hpp"

namespace starling::check {

/// The call that has opened an access epoch.
struct EpochOpening {
  std::string_view site{};  ///< Empty for a fence, or if the epoch has been closed.
  bool exclusive = false;
  bool no_check = false;

  /// Whether this is a lock that really keeps other origins out.
  [[nodiscard]] bool excludes_others() const { return exclusive && !no_check; }
};

struct AccessLog {
  std::uint64_t window = 0;  ///< Its rma::window_key.
  int origin = 0;
  EpochOpening opening{};
  bool truncated = false;  ///< Some accesses have been left out.
  std::vector<Access> accesses{};

  void append_to(std::string& message) const;

  /// Appends the logs in a message to `logs`. Their sites point into the message.
  static void parse(std::string_view message, std::vector<AccessLog>& logs);
};

/// A message of logs for each rank, or from each rank.
using LogMessages = std::vector<std::string>;

/// An all-to-all.
coll::Coroutine exchange_logs(coll::Exchange& exchange, const LogMessages& outgoing, LogMessages* incoming);

}  // namespace starling::check
