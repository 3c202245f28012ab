// A real network on the loopback address, in a job of one.
#include <gtest/gtest.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <set>

#include "../abandoning.hpp"
#include "base/system_file.hpp"
#include "transport/fabric/link.hpp"
#include "transport/fabric/offers.hpp"
#include "transport/fabric/open.hpp"

namespace starling::transport::fabric {
namespace {

constexpr FabricRequirements requirements{.single_host = true, .within_hosts = true};

std::vector<std::string> environment_and_handlers() {
  std::vector<std::string> facts;
  for (char** entry = environ; *entry; ++entry) facts.emplace_back(*entry);
  for (int signal = 1; signal < SIGRTMIN; ++signal) {
    struct sigaction action{};
    ::sigaction(signal, nullptr, &action);
    if (action.sa_handler != SIG_DFL) facts.push_back(base::format("signal {} is handled or ignored", signal));
  }
  return facts;
}

std::unique_ptr<Endpoint> open_endpoint() {
  std::unique_ptr<Endpoint> endpoint;
  open_best_offer(job::current(), requirements,
                  [&](Owned<fi_info> offer) { endpoint = std::make_unique<Endpoint>(std::move(offer)); });
  return endpoint;
}

std::vector<std::uint64_t> received;

void record(const Frame& frame) { received.push_back(frame.header[0]); }

/// This is a single test, since a process loads libfabric only once. The test drives the network's one peer directly.
TEST(FabricNetwork, LeavesTheProcessUnchangedAndAuthenticatesItsPeers) {
  const std::vector<std::string> before = environment_and_handlers();
  const std::unique_ptr<Network> network = open(job::current(), requirements);
  EXPECT_EQ(environment_and_handlers(), before);
  EXPECT_TRUE(network->name().starts_with("fabric (tcp")) << network->name();

  Card card;
  fetch_card(job::Process{0}, NetworkKind::fabric, std::as_writable_bytes(std::span(&card, 1)));
  const std::unique_ptr<Endpoint> peers_endpoint = open_endpoint();
  Endpoint& peer = *peers_endpoint;
  const fi_addr_t address = peer.insert(card.address);
  Card peers_card = card;
  peers_card.secret = random_bytes();
  peer.get_address(peers_card.address);
  job::publish(std::as_bytes(std::span(&peers_card, 1)));

  std::vector<PacketPrefix> from_network;
  PacketPrefix incoming;
  OperationContext receive(OperationKind::receive);
  const auto post_receive = [&] { peer.receive(std::as_writable_bytes(std::span(&incoming, 1)), nullptr, receive); };
  post_receive();
  bool sent = false;
  const auto poll_until = [&](auto done) {
    const auto deadline = base::Clock::now() + std::chrono::seconds(120);
    while (!done()) {
      ASSERT_LT(base::Clock::now(), deadline);
      std::array<CompletionEntry, Endpoint::max_completions> completions;
      for (const CompletionEntry& completion : std::span(completions).first(peer.read_completions(completions))) {
        sent |= completion.operation != &receive;
        if (completion.operation != &receive) continue;
        from_network.push_back(incoming);
        post_receive();
      }
      network->poll(record);
    }
  };
  const auto send = [&](std::span<const std::byte> bytes) {
    OperationContext operation(OperationKind::send);
    sent = false;
    poll_until([&] { return peer.send(bytes, nullptr, address, FI_TRANSMIT_COMPLETE, operation) == 0; });
    poll_until([&] { return sent; });
  };
  const auto send_prefix = [&](const PacketPrefix& prefix) { send(std::as_bytes(std::span(&prefix, 1))); };
  const auto send_handshake = [&](PacketType type) {
    send_prefix({.mac = handshake_mac(card.secret, type, 0), .type = type});
  };

  // At first the peer acts as an attacker, who knows only what it is sent.
  transport::Link& link = network->link_to(job::Process{0});
  EXPECT_FALSE(link.reserve(0));
  poll_until([&] { return !from_network.empty(); });
  const Mac captured = from_network.at(0).mac;
  EXPECT_NE(captured, peers_card.secret);
  EXPECT_NE(captured, token_of(peers_card.secret));
  for (const PacketType type : {PacketType::data, PacketType::hello, PacketType::acknowledgement}) {
    send_prefix({.mac = captured, .header = {666}, .kind = 1, .type = type});
  }
  // More junk than there are receive buffers, so each must be used again.
  for (std::size_t size = 1; size <= largest_packet; size += 100) send(std::vector(size, std::byte{0x5a}));

  // A hello does not show that the network's own packets reach the peer.
  send_handshake(PacketType::hello);
  poll_until([&] { return from_network.size() >= 2; });
  EXPECT_EQ(from_network.at(1).mac, handshake_mac(peers_card.secret, PacketType::acknowledgement, 0));
  EXPECT_FALSE(link.reserve(0));

  send_handshake(PacketType::acknowledgement);
  poll_until([&] { return link.reserve(0) != nullptr; });
  link.commit(1, {30}, 0);
  poll_until([&] { return from_network.size() >= 3; });
  EXPECT_EQ(from_network.at(2).mac, token_of(peers_card.secret));
  EXPECT_EQ(from_network.at(2).header[0], 30U);

  send_prefix({.mac = token_of(card.secret), .header = {20}, .sequence = 1, .kind = 1});
  send_handshake(PacketType::hello);
  send_handshake(PacketType::acknowledgement);
  EXPECT_TRUE(received.empty());
  send_prefix({.mac = token_of(card.secret), .header = {10}, .sequence = 0, .kind = 1});
  poll_until([&] { return received.size() >= 2; });
  EXPECT_EQ(received, (std::vector<std::uint64_t>{10, 20}));
  peer.stop();
}

/// Both networks take themselves for rank 0. Each link reads the card that was published last when it is first used.
TEST(FabricNetwork, AbandoningEndsAWriteInEitherDirection) {
  if (!open_endpoint()->can_disconnect()) GTEST_SKIP() << "this provider cannot disconnect a peer";
  constexpr job::Process other{0};
  for (const auto check : {&AbandonedLink::check_incoming_write, &AbandonedLink::check_outgoing_write}) {
    const std::unique_ptr<Network> survivor = open(job::current(), requirements);
    const std::vector<std::byte> survivors_card = job::look_up(other);
    const std::unique_ptr<Network> peer = open(job::current(), requirements);
    ASSERT_FALSE(survivor->link_to(other).reserve(0));
    job::publish(survivors_card);
    AbandonedLink ends({*survivor, survivor->link_to(other)}, {*peer, peer->link_to(other)});
    (ends.*check)();
  }
}

std::set<std::filesystem::path> threads() { return {std::filesystem::directory_iterator("/proc/self/task"), {}}; }

bool blocks(const std::filesystem::path& thread, int signal) {
  constexpr std::string_view label = "SigBlk:";
  // A thread has every signal blocked until it has first run.
  std::string status;
  const auto deadline = base::Clock::now() + std::chrono::seconds(60);
  do {
    status = base::read_system_file(thread / "status");
  } while (status.find("(sleeping)") == std::string::npos && base::Clock::now() < deadline);
  return (std::stoull(status.substr(status.find(label) + label.size()), nullptr, 16) >> (signal - 1) & 1) != 0;
}

TEST(FabricThreads, TakeNoneOfTheProgramsSignals) {
  const auto before = threads();
  const std::unique_ptr<Endpoint> endpoint = open_endpoint();
  sigset_t own;
  ::pthread_sigmask(SIG_BLOCK, nullptr, &own);
  EXPECT_FALSE(::sigismember(&own, SIGTERM));
  if (threads() == before) GTEST_SKIP() << "this provider has no thread";
  for (const auto& thread : threads()) EXPECT_TRUE(before.contains(thread) || blocks(thread, SIGTERM)) << thread;
}

}  // namespace
}  // namespace starling::transport::fabric
