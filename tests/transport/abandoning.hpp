// What Link::abandon promises, checked on any network. The abandoned peer is still running, as a host that was only cut
// off would be.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <vector>

#include "base/clock.hpp"
#include "transport/network.hpp"

namespace starling::transport {

/// The two ends of one link, both in this process.
class AbandonedLink final : private WriteObserver {
 public:
  struct End {
    Network& network;
    Link& link;
  };

  AbandonedLink(End survivor, End peer) : survivor_(survivor), peer_(peer) {
    for (const End& end : {survivor_, peer_}) {
      frames = 0;
      poll_until([&] { return try_to_send(end.link); });
      poll_until([] { return frames == 1; });
    }
  }

  void check_incoming_write() {
    const std::unique_ptr<MemoryRegistration> registration = survivor_.link.register_memory(target_);
    peer_.link.write(source_, registration->remote, *this);
    abandon_midway();
    std::ranges::fill(target_, std::byte{2});
    expect_silence();
    EXPECT_EQ(std::ranges::count(target_, std::byte{2}), std::ssize(target_));
  }

  void check_outgoing_write() {
    const std::unique_ptr<MemoryRegistration> registration = peer_.link.register_memory(target_);
    survivor_.link.write(source_, registration->remote, *this);
    abandon_midway();
    std::ranges::fill(source_, std::byte{2});
    expect_silence();
    EXPECT_EQ(std::ranges::count(target_, std::byte{2}), 0);
    EXPECT_EQ(ended_writes_, 0);
  }

 private:
  /// This is more than two sockets' buffers hold.
  static constexpr std::size_t size = 64 << 20;

  static inline int frames = 0;
  static void count(const Frame& /*frame*/) { ++frames; }

  static bool try_to_send(Link& link) {
    if (!link.reserve(0)) return false;
    link.commit(1, {}, 0);
    link.push();
    return true;
  }

  void write_ended(bool /*succeeded*/) override { ++ended_writes_; }

  void poll_until(auto done) {
    const auto deadline = base::Clock::now() + std::chrono::seconds(60);
    while (!done()) {
      ASSERT_LT(base::Clock::now(), deadline);
      survivor_.network.poll(count);
      peer_.network.poll(count);
    }
  }

  void abandon_midway() {
    poll_until([&] { return target_.front() == source_.front(); });
    ASSERT_NE(target_.back(), source_.back());
    ASSERT_TRUE(try_to_send(peer_.link) || peer_.link.has_unsent_frames());
    survivor_.link.abandon();
    frames = 0;
  }

  /// The peer quiesces, so that it does not take the broken connection for a reason to end the process.
  void expect_silence() {
    EXPECT_FALSE(try_to_send(survivor_.link));
    EXPECT_TRUE(survivor_.network.quiesce());
    for (int turn = 0; turn < 2000; ++turn) {
      if (!peer_.network.quiesce()) peer_.network.poll([](const Frame& /*frame*/) {});
      survivor_.network.poll(count);
    }
    EXPECT_EQ(frames, 0);
    EXPECT_TRUE(survivor_.network.quiesce());
  }

  End survivor_;
  End peer_;
  std::vector<std::byte> source_{size, std::byte{1}};
  std::vector<std::byte> target_{size, std::byte{0}};
  int ended_writes_ = 0;
};

}  // namespace starling::transport
