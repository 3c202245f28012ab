#include "rma/exposed_memory.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <limits>
#include <random>

namespace starling::rma {
namespace {

const std::byte* same_address(std::uintptr_t address, std::size_t /*size*/) {
  return reinterpret_cast<const std::byte*>(address);
}

Place place_in(const ExposedMemory& memory, StridedIovec iovec) {
  return memory.check([&](const ExposedRanges& ranges) { return ranges.place_of({&iovec, 1}); });
}

bool contains(const ExposedMemory& memory, WindowRange bytes) {
  return memory.check([&](const ExposedRanges& ranges) { return ranges.find(bytes) != nullptr; });
}

TEST(ExposedMemory, AgreesWithASetOfBytes) {
  std::mt19937 random(1);
  const auto below = [&](unsigned limit) { return static_cast<std::uint32_t>(random() % limit); };
  for (int round = 0; round < 100; ++round) {
    PublishedAttachments published;
    ExposedMemory memory(0, published);
    std::set<Bytes> attached;
    std::vector<WindowRange> ranges;
    for (Bytes start = 1; start < 200; start += ranges.back().size + Bytes{below(2)} * below(8)) {
      ranges.push_back({start, 1 + below(40)});
    }
    std::ranges::shuffle(ranges, random);
    for (const auto [start, size] : ranges) memory.attach(reinterpret_cast<void*>(start), size);
    for (const auto [start, size] : ranges) {
      if (below(5) == 0) {
        memory.detach(reinterpret_cast<void*>(start));
        continue;
      }
      for (Bytes at = start; at < start + size; ++at) attached.insert(at);
    }
    for (int trial = 0; trial < 200; ++trial) {
      const StridedIovec iovec{Bytes{below(260)} - 20, Bytes{below(60)} - 30, 1 + below(12), 1 + below(4)};
      bool inside = true;
      for (Bytes byte = 0; byte < iovec.size(); ++byte) {
        inside &= attached.contains(iovec.offset + byte / iovec.length * iovec.stride + byte % iovec.length);
      }
      const Place expected = inside ? Place::host : Place::outside;
      ASSERT_EQ(place_in(memory, iovec), expected) << "round " << round << ", trial " << trial;
      ASSERT_EQ(
          published.check({}, same_address, [&](const ExposedRanges& seen) { return seen.place_of({&iovec, 1}); }),
          expected);
    }
  }
}

TEST(ExposedMemory, AnOriginLooksAgainIfTheTableChangesUnderIt) {
  PublishedAttachments published;
  ExposedMemory memory(0, published);
  memory.attach(reinterpret_cast<void*>(100), 10);
  memory.attach(reinterpret_cast<void*>(200), 10);
  int looks = 0;
  const auto test = [&](const ExposedRanges& seen) {
    // The attachment moves the range that is looked for beyond the end of the reader's view.
    if (++looks == 1) memory.attach(reinterpret_cast<void*>(50), 10);
    return seen.find(WindowRange{200, 10}) != nullptr;
  };
  EXPECT_EQ(published.check({}, same_address, test), true);
  EXPECT_EQ(looks, 2);
  EXPECT_EQ(published.check({}, [](std::uintptr_t, std::size_t) -> std::byte* { return nullptr; }, test), std::nullopt);
}

TEST(ExposedMemory, NoValueWrapsRoundIntoIt) {
  constexpr Bytes most = std::numeric_limits<Bytes>::max();
  PublishedAttachments published;
  const ExposedMemory memory(100, published);
  EXPECT_TRUE(contains(memory, WindowRange{0, 100}));
  EXPECT_FALSE(contains(memory, WindowRange{2, most}));
  EXPECT_FALSE(contains(memory, WindowRange{50, -1}));
  for (const StridedIovec iovec : {StridedIovec{0, most, 1, 3}, StridedIovec{0, -most - 1, 1, 3},
                                   StridedIovec{most, 0, 2, 1}, StridedIovec{0, 0, 0, 1}}) {
    EXPECT_EQ(place_in(memory, iovec), Place::outside);
  }
}

TEST(ExposedMemory, ARunLiesInOneKindOfMemory) {
  int identity = 0;
  auto* device = reinterpret_cast<gpu::Device*>(&identity);
  PublishedAttachments published;
  ExposedMemory memory(0, published);
  memory.attach(reinterpret_cast<void*>(100), 10);
  memory.attach(reinterpret_cast<void*>(110), 10, device);
  memory.attach(reinterpret_cast<void*>(120), 10, device);
  EXPECT_EQ(place_in(memory, {100, 0, 10, 1}), Place::host);
  EXPECT_EQ(place_in(memory, {110, 0, 20, 1}), Place::device);
  EXPECT_EQ(place_in(memory, {108, 0, 4, 1}), Place::outside);
  EXPECT_EQ(place_in(memory, {112, -10, 4, 2}), Place::device);
  memory.detach(reinterpret_cast<void*>(110), true);
  EXPECT_EQ(place_in(memory, {110, 0, 10, 1}), Place::device);
}

}  // namespace
}  // namespace starling::rma
