// A profile (docs/profiling.md), checked and added up. No total has overflowed, and every rank that it names exists.
//
// Names are kept as the file has them, so whoever shows one must make it harmless.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace starling::cli {

struct Profile {
  struct Rank {
    std::string host;
    std::string program;
    double seconds = 0;
    double mpi_seconds = 0;
  };

  /// Summed over the ranks.
  struct Procedure {
    std::string name;
    std::uint64_t calls = 0;
    std::uint64_t bytes = 0;
    double seconds = 0;
    std::size_t slowest_rank = 0;  ///< The first of those that spent longest in it.
    double slowest_seconds = 0;
  };

  /// Calls of at least `least` bytes, and fewer than twice that.
  struct Size {
    std::uint64_t least = 0;
    std::uint64_t calls = 0;
  };

  /// In the direction of the data.
  struct Pair {
    std::size_t from = 0;
    std::size_t to = 0;
    std::uint64_t messages = 0;
    std::uint64_t bytes = 0;
  };

  struct Traffic {
    std::string_view kind;
    std::string_view title;
    std::vector<Pair> pairs{};  ///< Each once, by sender and then by receiver.
    std::uint64_t messages = 0;
    std::uint64_t bytes = 0;
  };

  std::string release;      ///< Of the Starling that wrote it.
  std::vector<Rank> ranks;  ///< At least one.
  double seconds = 0;
  double mpi_seconds = 0;
  std::vector<Procedure> procedures;  ///< The costliest first.
  std::vector<Size> sizes;            ///< Ascending.
  std::array<Traffic, 3> traffic{
      {{"point_to_point", "point-to-point"}, {"collective", "collective"}, {"one_sided", "one-sided"}}};
};

/// A failure names the file and the place in it.
Profile read_profile(const std::string& path);

}  // namespace starling::cli
