// What a process holds between rounds, when the program has freed all that it made, and whether that keeps growing.
//
// Pools and lazy connections grow at first, and with each new peak. So growth is judged by the least of the last
// quarter of the rounds against the most of their first half, with an allowance.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>

namespace mpi_test {

/// KiB in use on the heap, resident KiB, descriptors, mappings and threads.
using Footprint = std::array<std::int64_t, 5>;

Footprint measure_footprint();
std::string describe(const Footprint& footprint);

/// What has grown, or nothing. Fewer than eight rounds show nothing.
std::string growth_in(std::span<const Footprint> rounds);

}  // namespace mpi_test
