// Seeded random programs against a serial model. A program is some rounds on one window. In each, the targets fill
// their memory, one epoch's calls go to patches that do not overlap, and every byte of every buffer is checked as early
// as the standard allows.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "one_sided/window.hpp"

namespace mpi_test {

enum class Synchronisation {
  fence,
  fence_with_assertions,
  post_and_wait,
  post_and_test,
  post_unchecked,
  exclusive_locks,
  shared_locks,
  lock_all,
  flush,
  flush_all,
  flush_local,
  flush_local_all
};

std::vector<Synchronisation> every_synchronisation();

struct ProgramScale {
  int rounds;
  int patches;  ///< The most that a rank has in one round.
  int least_bytes;
  int most_bytes;
};

struct ProgramSetting {
  /// All ranks call this together, with calls that need nothing of other ranks unless those have to serve them. It
  /// makes the calls, and chooses what the other ranks do meanwhile.
  std::function<void(const std::function<void()>& calls)> schedule = [](const auto& calls) { calls(); };
  MPI_Info hints = MPI_INFO_NULL;
  std::optional<Placement> window_placement{};
};

void run_random_program(const Participants& members, const std::vector<Synchronisation>& choices, ProgramScale scale,
                        Random shared, const ProgramSetting& setting = {});

}  // namespace mpi_test
