// The events of a trace (docs/profiling.md), as the page shows them. Times are in nanoseconds.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "cli/report/json.hpp"

namespace starling::cli {

struct Timeline {
  struct Site {
    std::string procedure;
    std::string location;
  };
  struct Call {
    std::int64_t start = 0;
    std::int64_t end = 0;
    std::size_t site = 0;
  };
  /// One thread. Its calls are in order and do not overlap, because those within another are left out.
  struct Track {
    std::size_t rank = 0;
    std::vector<Call> calls{};
  };
  struct Message {
    struct End {
      std::size_t track = 0;
      std::int64_t time = 0;
    };
    End sender;
    End receiver;
  };

  std::vector<Site> sites;
  std::vector<Track> tracks;  ///< These are in the order of their ranks.
  std::vector<Message> messages;
  bool full = false;  ///< Whether some rank's later calls are missing.
};

Timeline read_timeline(const JsonFile& file, std::size_t ranks);

}  // namespace starling::cli
