#include "footprint.hpp"

#include <malloc.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <limits>

namespace mpi_test {
namespace {

struct Quantity {
  const char* unit;
  std::int64_t allowance;
};

// A sanitizer keeps freed memory aside, and looks for leaks itself.
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
constexpr std::int64_t leeway = std::numeric_limits<std::int32_t>::max();
#else
constexpr std::int64_t leeway = 1;
#endif

constexpr std::array<Quantity, std::tuple_size_v<Footprint>> quantities{{{"KiB of heap", 2048 * leeway},
                                                                         {"KiB resident", 32768 * leeway},
                                                                         {"descriptors", 6},
                                                                         {"mappings", 40 * leeway},
                                                                         {"threads", 2}}};

std::int64_t entries_in(const char* folder) { return std::distance(std::filesystem::directory_iterator(folder), {}); }

}  // namespace

Footprint measure_footprint() {
  ::malloc_trim(0);
  const struct mallinfo2 heap = ::mallinfo2();
  std::int64_t pages = 0;
  std::int64_t resident_pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> resident_pages;
  std::ifstream maps("/proc/self/maps");
  return {static_cast<std::int64_t>(heap.uordblks + heap.hblkhd) / 1024, resident_pages * ::getpagesize() / 1024,
          entries_in("/proc/self/fd"), std::count(std::istreambuf_iterator<char>(maps), {}, '\n'),
          entries_in("/proc/self/task")};
}

std::string describe(const Footprint& footprint) {
  std::string text;
  for (std::size_t i = 0; i < footprint.size(); ++i) {
    text += (i > 0 ? ", " : "") + std::to_string(footprint[i]) + " " + quantities[i].unit;
  }
  return text;
}

std::string growth_in(std::span<const Footprint> rounds) {
  std::string text;
  for (std::size_t i = 0; i < quantities.size() && rounds.size() >= 8; ++i) {
    const auto quantity = [i](const Footprint& footprint) { return footprint[i]; };
    const std::int64_t before = std::ranges::max(rounds.first(rounds.size() / 2), {}, quantity)[i];
    const std::int64_t after = std::ranges::min(rounds.last(rounds.size() / 4), {}, quantity)[i];
    if (after <= before + quantities[i].allowance) continue;
    text += "grew from " + std::to_string(before) + " to " + std::to_string(after) + " " + quantities[i].unit + "\n";
  }
  return text;
}

}  // namespace mpi_test
