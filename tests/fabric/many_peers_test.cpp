// What one rank of a large job has the provider pin. No other rank exists, so its own address stands for theirs.
#include <gtest/gtest.h>

#include "fabric_stand_in.hpp"
#include "transport/fabric/endpoint.hpp"
#include "transport/fabric/offers.hpp"

namespace starling::transport::fabric {
namespace {

std::int64_t pinned_after_meeting_all_of(int ranks) {
  job::Job job;
  job.size = ranks;
  std::int64_t pinned = 0;
  open_best_offer(job, {.single_host = true, .within_hosts = true}, [&](Owned<fi_info> offer) {
    const std::int64_t before = fabric_stand_in::counters().receive_queue_bytes;
    Endpoint endpoint(std::move(offer));
    alignas(8) std::array<std::byte, 128> address{};
    endpoint.get_address(address);
    for (int peer = 1; peer < ranks; ++peer) endpoint.insert(address);
    pinned = fabric_stand_in::counters().receive_queue_bytes - before;
  });
  return pinned;
}

TEST(FabricManyPeers, PinAtMostSixtyFourMebibytes) {
  EXPECT_EQ(pinned_after_meeting_all_of(2), 2 << 20);
  for (const int ranks : {33, 34, 4096}) EXPECT_EQ(pinned_after_meeting_all_of(ranks), 64 << 20) << ranks;
}

}  // namespace
}  // namespace starling::transport::fabric
