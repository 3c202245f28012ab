// A profile (docs/profiling.md), checked and added up. No total has overflowed, and every rank that it names exists.
//
// Names are kept as the file has them, so any code that shows one must escape it.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cli/report/timeline.hpp"

namespace starling::cli {

struct Profile {
  struct Rank {
    std::string host;
    std::string program;
    double seconds = 0;
    double mpi_seconds = 0;
    bool finalized = true;
  };

  /// One procedure's figures, summed over the ranks.
  struct Procedure {
    std::string name;
    std::uint64_t calls = 0;
    std::uint64_t bytes = 0;
    std::uint64_t device_bytes = 0;  ///< The part of the bytes that was in GPU buffers.
    double seconds = 0;
    std::size_t slowest_rank = 0;  ///< The lowest of the ranks that spent longest in the procedure.
    double slowest_seconds = 0;
  };

  /// One call site's figures, summed over the ranks.
  struct Site {
    std::string procedure;
    std::string location;  ///< This and the function may be empty.
    std::string function;
    std::uint64_t calls = 0;
    std::uint64_t bytes = 0;
    double seconds = 0;
    double waiting_seconds = 0;  ///< The part of the time that was spent waiting for late partners.
    double moving_seconds = 0;   ///< The rest of it, except for calls that were not sampled.
  };

  /// How long ranks waited for others that were at one place in the program.
  struct Delay {
    std::string place;  ///< Such as "between MPI_Bcast at heat.c:7 and MPI_Barrier at heat.c:9".
    double seconds = 0;
    std::size_t late_ranks = 0;
    std::size_t latest_rank = 0;  ///< The lowest of the ranks that were waited for longest there.
    double latest_seconds = 0;
  };

  /// The number of calls that moved at least `least` bytes, and fewer than twice that.
  struct Size {
    std::uint64_t least = 0;
    std::uint64_t calls = 0;
  };

  /// The traffic between two ranks. `from` and `to` give the direction in which the data moved.
  struct Pair {
    std::size_t from = 0;
    std::size_t to = 0;
    std::uint64_t messages = 0;
    std::uint64_t bytes = 0;
  };

  struct Traffic {
    std::string_view kind;
    std::string_view title;
    std::vector<Pair> pairs{};  ///< Each pair appears once, sorted by sender and then by receiver.
    std::uint64_t messages = 0;
    std::uint64_t bytes = 0;
  };

  std::string release;      ///< The release of Starling that wrote the profile.
  std::vector<Rank> ranks;  ///< There is at least one rank.
  double seconds = 0;
  double mpi_seconds = 0;
  std::vector<Procedure> procedures;  ///< The procedure that took most time comes first.
  std::vector<Site> sites;            ///< The same goes for these two, which a profile need not have.
  std::vector<Delay> delays;
  std::optional<Timeline> timeline;  ///< Only a trace has one.
  std::vector<Size> sizes;           ///< The smallest size comes first.
  double device_share = 0;           ///< The part of all procedures' bytes that was in GPU buffers, from 0 to 1.
  std::array<Traffic, 3> traffic{
      {{"point_to_point", "point-to-point"}, {"collective", "collective"}, {"one_sided", "one-sided"}}};
};

/// Reads a profile or a trace. An Error names the file and the position in it.
Profile read_profile(const std::string& path);

}  // namespace starling::cli
