// The processes of other jobs that this one knows. Each has a number above the job's ranks, which means nothing to any
// other process: whatever travels or feeds a hash is a Name.
//
// Groups hold their guests. One that nothing holds may be forgotten, and its number then goes to another. The list has
// a lock of its own, under which no other is taken.
#pragma once

#include <array>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "job/group.hpp"

namespace starling::job {

/// Bytes that a rank may publish.
inline constexpr std::size_t largest_card = 512;

inline constexpr int most_guests = 1 << 20;

/// What every process of every job calls a process.
struct Name {
  std::uint64_t job = 0;
  std::int64_t rank = 0;

  auto operator<=>(const Name&) const = default;
};

/// What a process says of itself to another job.
struct Passport {
  Name name;
  std::uint64_t place = 0;  ///< See place.hpp.
  std::int32_t host = 0;    ///< As its own job numbers them.
  std::uint32_t card_size = 0;
  std::array<std::byte, largest_card> card{};
};

bool is_guest(Process process);

/// A guest that is known already keeps its number, and has this passport from now on.
Process admit_guest(const Passport& passport, int job_size);
std::optional<Process> find_guest(Name name);
Passport passport_of(Process guest);

/// Negative, and equal for guests that share a host in their own job. No two jobs share a host.
int host_of_guest(Process guest);

void hold_guest(Process guest);
void release_guest(Process guest);
bool is_held(Process guest);
bool is_held(Name name);

bool holds_any_guest();
std::vector<Process> unheld_guests();
void forget_guest(Process guest);

}  // namespace starling::job
