// Runs the harnesses with no libFuzzer: each on its seeds, which it must accept, and on seeded mutations of them.
//
//   test_fuzz                lists the harnesses
//   test_fuzz RUNS [NAME...]
#include <array>
#include <cstdio>

#include "../mpi/support/random.hpp"
#include "harness.hpp"

namespace starling::fuzz {
namespace {

using mpi_test::Random;

int length_of(const std::string& text) { return static_cast<int>(text.size()); }

std::string random_piece(const std::string& text, Random& random) {
  const int start = random.between(0, length_of(text));
  return text.substr(start, random.magnitude(length_of(text)));
}

void mutate(std::string& input, const Seeds& seeds, Random& random) {
  constexpr std::array<std::int64_t, 8> extremes{0, -1, INT32_MAX, INT32_MIN, 1LL << 32, INT64_MAX, INT64_MIN, 1 << 16};
  const int at = random.between(0, length_of(input));
  const std::int64_t extreme = random.pick(extremes);
  const int way = at == length_of(input) ? random.below(2) : random.below(8);
  if (way == 0) input.insert(at, random_piece(random.pick(seeds), random));
  if (way == 1) input.insert(at, std::to_string(extreme));
  if (way == 2) input.erase(at, 1 + random.magnitude(length_of(input)));
  if (way == 3) input.replace(at, sizeof extreme, bytes_of(extreme));
  if (way == 4) input[at] = static_cast<char>(random.below(256));
  if (way == 5) input[at] = static_cast<char>(input[at] ^ 1 << random.below(8));
  if (way >= 6) input[at] = static_cast<char>(input[at] + random.between(-2, 2));
}

void exercise(const Harness& harness, int runs) {
  std::fputs(base::format("{}: ", harness.name).c_str(), stderr);
  const Seeds seeds = harness.seeds();
  for (const std::string& seed : seeds) require(harness.run(seed));
  for (const std::string& trap : harness.traps()) require(!harness.accepts(trap));
  Random random(1);
  int accepted = 0;
  for (int run = 0; run < runs; ++run) {
    std::string input = random.pick(seeds);
    for (int changes = 1 + random.magnitude(7); changes > 0; --changes) mutate(input, seeds, random);
    const std::vector<char> exact(input.begin(), input.end());
    accepted += harness.accepts({exact.data(), exact.size()}) ? 1 : 0;
  }
  std::fprintf(stderr, "accepted %d of %d mutations\n", accepted, runs);
  require(accepted > 0 && accepted < runs);
}

}  // namespace
}  // namespace starling::fuzz

int main(int argc, char** argv) try {
  using namespace starling::fuzz;
  for (const Harness& harness : harnesses()) {
    if (argc == 1) std::puts(std::string(harness.name).c_str());
    if (argc == 2) exercise(harness, std::stoi(argv[1]));
  }
  for (int word = 2; word < argc; ++word) exercise(find_harness(argv[word]), std::stoi(argv[1]));
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
