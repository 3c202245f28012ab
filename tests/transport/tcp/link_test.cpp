// Two inter-job networks in this process, which connect to each other and close in a seeded random order.
#include <gtest/gtest.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

#include <cstring>
#include <random>

#include "../abandoning.hpp"
#include "base/clock.hpp"
#include "transport/tcp/network.hpp"

namespace starling::transport::tcp {

/// While this is set, half of all reads find nothing, so that one connection's bytes can overtake another's.
std::optional<std::mt19937> network_delays;

// The linker puts the second in place of recv.
ssize_t real_recv(int socket, void* buffer, std::size_t size, int flags) asm("__real_recv");
ssize_t delayed_recv(int socket, void* buffer, std::size_t size, int flags) asm("__wrap_recv");

ssize_t delayed_recv(int socket, void* buffer, std::size_t size, int flags) {
  if (!network_delays || (*network_delays)() % 2 == 0) return real_recv(socket, buffer, size, flags);
  errno = EAGAIN;
  return -1;
}

namespace {

/// Each frame holds its receiver and its number.
std::array<std::uint64_t, 2> frames_received;

void count_frame(const Frame& frame) { EXPECT_EQ(frame.header[1], frames_received.at(frame.header[0])++); }

struct Side {
  explicit Side(std::uint64_t id) : network({.id = id, .memory = {}}, Network::Purpose::inter_job) {
    const Card card = network.card(false);
    job::ProcessAddress address{.name = {id, 0}, .network_namespace = card.network_namespace, .card_size = sizeof card};
    std::memcpy(address.card.data(), &card, sizeof card);
    process = job::add_connected_process(address, 1);
    job::retain_connected_process(process);
  }

  Network network;
  job::Process process{};
  std::uint64_t wanted = 0;
  std::uint64_t sent = 0;
};

TEST(TcpLink, SimultaneousConnectsAndClosesLoseNoFrame) {
  std::array<Side, 2> sides{Side(1), Side(2)};
  const auto link_of = [&](unsigned side) -> Link& { return sides[side].network.link_to(sides[1 - side].process); };
  const auto flush = [&](unsigned side) {
    while (sides[side].sent < sides[side].wanted && link_of(side).reserve(0)) {
      link_of(side).commit(1, {1 - side, sides[side].sent++}, 0);
    }
    link_of(side).push();
  };
  const auto poll = [&](unsigned side) {
    sides[side].network.prepare_to_sleep();  // So that the poll looks at every socket.
    sides[side].network.poll(count_frame);
  };

  std::mt19937 random(1);
  network_delays.emplace(2);
  for (int round = 0; round < 1000 && !HasFailure(); ++round) {
    for (int step = 0; step < 32; ++step) {
      const unsigned side = random() % 2;
      const unsigned move = random() % 8;
      if (move < 2) ++sides[side].wanted;
      if (move < 3) flush(side);
      if (move == 3) link_of(side).close();
      if (move > 3) poll(side);
    }
    const auto deadline = base::Clock::now() + std::chrono::seconds(60);
    while (frames_received != std::array{sides[1].wanted, sides[0].wanted} || !link_of(0).close() ||
           !link_of(1).close()) {
      ASSERT_LT(base::Clock::now(), deadline) << "round " << round;
      const unsigned side = random() % 2;
      poll(side);
      flush(side);
    }
  }
  network_delays.reset();
}

/// The client stops polling as soon as it may send, which is before the server has read its proof.
Link& open_link(Side& client, Side& server) {
  Link& link = client.network.link_to(server.process);
  while (!link.reserve(0)) {
    server.network.poll(count_frame);
    client.network.poll(count_frame);
  }
  return link;
}

int sockets_with_nagles_algorithm() {
  int count = 0;
  for (int descriptor = 3; descriptor < 256; ++descriptor) {
    int no_delay = 1;
    socklen_t length = sizeof no_delay;
    if (::getsockopt(descriptor, IPPROTO_TCP, TCP_NODELAY, &no_delay, &length) == 0 && no_delay == 0) ++count;
  }
  return count;
}

TEST(TcpLink, ABurstIsCoalescedUntilTheNextPollAndArrivesWithoutOne) {
  Side client(5);
  Side server(6);
  Link& link = open_link(client, server);
  const int others = sockets_with_nagles_algorithm();
  frames_received = {};
  for (; client.sent < 50; ++client.sent) {
    EXPECT_EQ(sockets_with_nagles_algorithm() - others, client.sent < 4 ? 0 : 1);
    ASSERT_TRUE(link.reserve(0));
    link.commit(1, {0, client.sent}, 0);
    link.push();
  }
  const auto deadline = base::Clock::now() + std::chrono::seconds(60);
  while (frames_received[0] < client.sent) {
    ASSERT_LT(base::Clock::now(), deadline);
    server.network.poll(count_frame);
  }
  client.network.poll(count_frame);
  EXPECT_EQ(sockets_with_nagles_algorithm(), others);
}

TEST(TcpLink, AProcessThatHasAcceptedAHelloWaitsForTheProof) {
  Side client(3);
  Side server(4);
  open_link(client, server);
  EXPECT_FALSE(server.network.quiesce());
  EXPECT_FALSE(server.network.drop(client.process));
}

TEST(TcpLink, AnAbandonedPeerIsNotWaitedForEvenHalfwayThroughItsHandshake) {
  Side client(7);
  Side server(8);
  open_link(client, server);
  server.network.link_to(client.process).abandon();
  EXPECT_TRUE(server.network.quiesce());
  EXPECT_TRUE(server.network.drop(client.process));
}

TEST(TcpLink, AHandlerMayAbandonTheSenderOfItsFrame) {
  Side client(21);
  static Side server(22);
  Link& link = open_link(client, server);
  std::ranges::fill_n(link.reserve(64), 64, std::byte{7});
  link.commit(1, {}, 64);
  link.push();
  frames_received = {};
  const auto deadline = base::Clock::now() + std::chrono::seconds(60);
  while (frames_received[0] == 0) {
    ASSERT_LT(base::Clock::now(), deadline);
    server.network.poll([](const Frame& frame) {
      server.network.link_to(frame.sender).abandon();
      EXPECT_EQ(std::ranges::count(frame.payload, std::byte{7}), 64);
      count_frame(frame);
    });
  }
  EXPECT_TRUE(server.network.quiesce());
}

TEST(TcpLink, AnAbandonedPeerCannotConnect) {
  Side client(9);
  Side server(10);
  server.network.link_to(client.process).abandon();
  for (int turn = 0; turn < 1000; ++turn) {
    ASSERT_FALSE(client.network.link_to(server.process).reserve(0));
    server.network.poll(count_frame);
    client.network.poll(count_frame);
  }
}

TEST(TcpLink, AbandoningEndsAWriteInEitherDirection) {
  for (std::uint64_t id = 11;
       const auto check : {&AbandonedLink::check_incoming_write, &AbandonedLink::check_outgoing_write}) {
    Side survivor(id++);
    Side peer(id++);
    AbandonedLink ends({survivor.network, survivor.network.link_to(peer.process)},
                       {peer.network, peer.network.link_to(survivor.process)});
    job::release_connected_process(survivor.process);  // The peer then takes the broken connection calmly.
    (ends.*check)();
  }
}

}  // namespace
}  // namespace starling::transport::tcp
