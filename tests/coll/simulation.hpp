// Runs the real collective algorithms on any number of simulated ranks in one thread, and counts what they cost.
//
// No message is buffered, and ranks take their turns in a random order, so an algorithm that relies on either hangs.
#pragma once

#include <cstdint>
#include <functional>
#include <iosfwd>
#include <vector>

#include "coll/collectives.hpp"

namespace starling::coll {

struct Machine {
  static constexpr int most_ranks = 4096;

  int ranks;
  bool crowded = false;
  int hosts = 1;
  bool cyclic = false;  ///< Ranks are dealt to the hosts in turn. Otherwise they fill them, unevenly if need be.
  bool has_board = false;

  [[nodiscard]] int host_of(int rank) const { return cyclic ? rank % hosts : rank * hosts / ranks; }
};

std::ostream& operator<<(std::ostream& stream, const Machine& machine);

struct Cost {
  int steps = 0;                 ///< The longest chain of messages that each had to wait for the one before.
  Bytes most_sent = 0;           ///< By any one rank.
  int most_messages = 0;         ///< Sent and received by any one rank.
  std::size_t fewest_heard = 0;  ///< The ranks whose start a rank knows of, through any chain of messages.
  int network_steps = 0;         ///< Like steps, but counting only messages between hosts.
  Bytes most_into_host = 0;
};

/// A rank's part. It is a coroutine, so that the arguments that it makes last as long as the algorithm.
using Program = std::function<Routine(Exchange&)>;

/// Fails the test if any rank hangs or sees an error.
Cost simulate(Machine machine, const Program& program);

/// 1 to 20 ranks, and some more, crowded and not, with a board and without, on one host and on several.
std::vector<Machine> small_machines();

using Words = std::vector<std::uint64_t>;

/// As MPI_UINT64_T.
Buffer buffer_of(const Words& words, std::size_t first, std::size_t count);
inline Buffer buffer_of(const Words& words) { return buffer_of(words, 0, words.size()); }

/// Different for every seed and index.
Words pattern(std::uint64_t seed, std::size_t count);

}  // namespace starling::coll
