// The messages and job descriptions that travel between hosts: whole, in pieces and damaged.
#include "launcher/daemons/daemon_link.hpp"

#include <gtest/gtest.h>
#include <sys/socket.h>

#include <array>
#include <random>

#include "launcher/daemons/job_description.hpp"

namespace starling::launcher {
namespace {

using Kind = TreeMessage::Kind;

JobDescription example() {
  JobDescription description;
  Application& application = description.plan.applications.emplace_back();
  application.ranks = 3;
  application.program = {{"a", "", "\n'\xff"}, {{"K", "V"}}, "/w", "p"};
  PlacementPolicy& policy = description.plan.policy;
  policy.map_by = HardwareLevel::package;
  policy.cores_per_rank = 2;
  policy.rank_by = {Ranking::Order::span, HardwareLevel::numa};
  policy.cpu_lists = {parse_slot_list("1:0-2"), parse_slot_list("*")};
  description.rank_map = {{"me", "b"}, {{1, 2}, {0, 1}}};
  description.job_id = 0xfedcba98'f6543210;
  description.destinations = {{true, 24, 80}};
  return description;
}

TEST(Frame, HasOneFormOnEveryMachine) {
  std::string bytes;
  put_frame(bytes, {Kind::hello, 0x01020304, -2, 0, "hi", 5, 0x600000007});
  EXPECT_EQ(bytes, std::string("\0\0\0\1\1\2\3\4\xff\xff\xff\xfe\0\0\0\0\0\0\0\5\0\0\0\6\0\0\0\7\0\0\0\2hi\n", 35));
}

TEST(Frame, IsRefusedForItsKindSizeOrEnd) {
  for (const std::size_t offset : {0, 2, 28, 34}) {
    std::string bytes;
    put_frame(bytes, {Kind::output, 0, 0, 0, "hi"});
    bytes[offset] = '\x90';
    std::string_view rest = bytes;
    EXPECT_THROW(take_frame(rest), base::Error) << offset;
  }
}

TEST(DaemonLink, FindsMessagesAfterALoginsOutputHoweverTheyArePieced) {
  std::mt19937 random(1);
  std::vector<TreeMessage> sent;
  std::string bytes = "Welcome!\n\x01starling dae" + std::string(greeting);
  for (int count = 0; count < 200; ++count) {
    sent.push_back(
        {Kind::output, count, static_cast<int>(random()), 0, std::string(random() % 50, "\n\0x"[count % 3])});
    put_frame(bytes, sent.back());
    put_frame(bytes, {Kind::heartbeat});
  }
  StdioPipe up = make_pipe();
  StdioPipe down = make_pipe();
  DaemonLink link(DaemonLink::End::upper, std::move(up.reading), std::move(down.writing));
  std::vector<TreeMessage> received;
  for (std::string_view rest = bytes; !link.closed();) {
    const std::string_view piece = rest.substr(0, 1 + random() % 9);
    rest.remove_prefix(::write(up.writing.get(), piece.data(), piece.size()));
    if (piece.empty()) up.writing = {};
    PollSet poll_set;
    link.watch(poll_set);
    poll_set.sleep();
    link.serve(poll_set);
    while (std::optional<TreeMessage> message = link.receive()) received.push_back(std::move(*message));
  }
  EXPECT_TRUE(received == sent);
}

TEST(DaemonLink, OnAControlSocketShowsNothingAndTakesNoPlainMessage) {
  std::array<int, 2> ends{};
  ASSERT_EQ(::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()), 0);
  const base::Descriptor network(ends[1]);
  DaemonLink link(DaemonLink::End::lower, {base::Descriptor(ends[0]), {{1}, {2}}});
  link.send({.kind = Kind::output, .bytes = "private words"});
  std::string wire(4096, 0);
  wire.resize(::read(network.get(), wire.data(), wire.size()));
  EXPECT_EQ(wire.find("private"), std::string::npos);
  std::string plain;
  job::StreamCipher({{2}, {1}}).decrypt(wire, plain);
  EXPECT_TRUE(plain.starts_with(greeting) && plain.ends_with("private words\n"));

  std::string forged;
  for (int count = 0; count < 1000; ++count) put_frame(forged, {Kind::kill});
  ASSERT_EQ(::write(network.get(), forged.data(), forged.size()), std::ssize(forged));
  PollSet poll_set;
  link.watch(poll_set);
  poll_set.sleep();
  EXPECT_THROW(link.serve(poll_set), base::Error);
}

TEST(JobDescription, ArrivesAsItWas) {
  const JobDescription sent = example();
  const JobDescription received = decode_description(encode(sent));
  EXPECT_EQ(received.plan.applications.at(0).program.command, sent.plan.applications[0].program.command);
  EXPECT_EQ(received.plan.policy, sent.plan.policy);
  EXPECT_EQ(received.job_id, sent.job_id);
  EXPECT_EQ(received.rank_map.ranks_on(1), (std::vector{0, 1}));
  EXPECT_EQ(encode(received), encode(sent));
}

TEST(JobDescription, IsRefusedOrValidWhenDamaged) {
  const std::string whole = encode(example());
  for (std::size_t offset = 0; offset < whole.size(); ++offset) {
    EXPECT_THROW(decode_description(whole.substr(0, offset)), base::Error);
    std::string bytes = whole;
    bytes[offset] = '\xc3';
    try {
      const JobDescription received = decode_description(bytes);
      EXPECT_EQ(received.rank_map.ranks_on(0).size() + received.rank_map.ranks_on(1).size(), received.plan.size());
    } catch (const base::Error& error) {
      EXPECT_STREQ(error.what(), "its messages are garbled");
    }
  }
}

TEST(JobDescription, BoundsWhatMessagesMayName) {
  const JobDescription description = example();
  validate_message(description, {Kind::exited, 2});
  validate_message(description, {Kind::start, 1, 3, 1});
  for (const TreeMessage& message :
       {TreeMessage{Kind::exited, 3}, TreeMessage{Kind::look_up, -1}, TreeMessage{Kind::output, 0, 1},
        TreeMessage{Kind::prepared, 2}, TreeMessage{Kind::start, 1, 3, 2}, TreeMessage{Kind::description, 1, 3},
        TreeMessage{Kind::card, 0, 1, 0, std::string(513, 0)}}) {
    EXPECT_THROW(validate_message(description, message), base::Error) << static_cast<int>(message.kind);
  }
}

}  // namespace
}  // namespace starling::launcher
