// A real network on the loopback address, in a job of one.
#include <gtest/gtest.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <set>

#include "base/system_file.hpp"
#include "transport/fabric/link.hpp"
#include "transport/fabric/open.hpp"

namespace starling::transport::fabric {
namespace {

constexpr Needs needs{.single_host = true, .within_hosts = true};

std::vector<std::string> surroundings() {
  std::vector<std::string> facts;
  for (char** entry = environ; *entry; ++entry) facts.emplace_back(*entry);
  for (int signal = 1; signal < SIGRTMIN; ++signal) {
    struct sigaction action{};
    ::sigaction(signal, nullptr, &action);
    if (action.sa_handler != SIG_DFL) facts.push_back(base::format("signal {} is handled or ignored", signal));
  }
  return facts;
}

std::vector<std::uint64_t> received;

void record(const Frame& frame) { received.push_back(frame.header[0]); }

/// One test, since a process loads libfabric and publishes its card only once.
TEST(FabricNetwork, LeavesTheProcessAloneAndHearsOnlyThoseWhoKnowItsSecret) {
  const std::vector<std::string> before = surroundings();
  const std::unique_ptr<Network> network = open(job::current(), needs);
  EXPECT_EQ(surroundings(), before);
  EXPECT_TRUE(network->name().starts_with("fabric (tcp")) << network->name();

  Card card;
  fetch_card(job::Process{0}, NetworkKind::fabric, std::as_writable_bytes(std::span(&card, 1)));
  Endpoint sender(needs, 1);
  const fi_addr_t address = sender.insert(card.address);
  const auto deadline = base::Clock::now() + std::chrono::seconds(60);
  std::size_t completed = 0;
  const auto poll_until = [&](auto done) {
    while (!done()) {
      ASSERT_LT(base::Clock::now(), deadline);
      std::array<Completion, Endpoint::most_completions> completions;
      completed += sender.read_completions(completions);
      network->poll(record);
    }
  };
  const auto send = [&](std::span<const std::byte> bytes) {
    Operation operation(Operation::Kind::send);
    completed = 0;
    poll_until([&] { return sender.send(bytes, nullptr, address, FI_TRANSMIT_COMPLETE, operation) == 0; });
    poll_until([&] { return completed > 0; });
  };
  const auto send_prefix = [&](const Prefix& prefix) { send(std::as_bytes(std::span(&prefix, 1))); };

  // More junk than there are receive buffers, so each must be used again.
  for (std::size_t size = 1; size <= largest_packet; size += 100) send(std::vector(size, std::byte{0x5a}));
  send_prefix({.header = {666}, .sequence = 1, .kind = 1});
  send_prefix({.secret = card.secret, .header = {20}, .sequence = 2, .kind = 1});
  send_prefix({.secret = card.secret, .header = {10}, .sequence = 1, .kind = 1});
  EXPECT_TRUE(received.empty());
  send_prefix({.secret = card.secret});
  poll_until([&] { return received.size() >= 2; });
  EXPECT_EQ(received, (std::vector<std::uint64_t>{10, 20}));
}

std::set<std::filesystem::path> threads() { return {std::filesystem::directory_iterator("/proc/self/task"), {}}; }

bool blocks(const std::filesystem::path& thread, int signal) {
  constexpr std::string_view label = "SigBlk:";
  // A thread has every signal blocked until it has first run.
  std::string status;
  const auto deadline = base::Clock::now() + std::chrono::seconds(5);
  do {
    status = base::read_system_file(thread / "status");
  } while (status.find("(sleeping)") == std::string::npos && base::Clock::now() < deadline);
  return (std::stoull(status.substr(status.find(label) + label.size()), nullptr, 16) >> (signal - 1) & 1) != 0;
}

TEST(FabricThreads, TakeNoneOfTheProgramsSignals) {
  const auto before = threads();
  const Endpoint endpoint(needs, 1);
  sigset_t own;
  ::pthread_sigmask(SIG_BLOCK, nullptr, &own);
  EXPECT_FALSE(::sigismember(&own, SIGTERM));
  if (threads() == before) GTEST_SKIP() << "this provider has no thread";
  for (const auto& thread : threads()) EXPECT_TRUE(before.contains(thread) || blocks(thread, SIGTERM)) << thread;
}

}  // namespace
}  // namespace starling::transport::fabric
