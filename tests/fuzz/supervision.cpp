// The messages between supervisors, after they have been decrypted.
#include "harness.hpp"
#include "job/rank_report.hpp"
#include "job/supervision/supervisor.hpp"

namespace starling::fuzz {
namespace {

using job::LinkMessage;

constexpr int supervised_ranks = 6;

/// Whatever a supervisor passes up, its parent must accept.
struct CheckedEnvironment final : job::Supervisor::Environment {
  void send_up(const LinkMessage& message) override {
    const std::string frame = message.frame();
    std::string_view stream = frame;
    require(LinkMessage::take_frame(stream) && stream.empty());
  }
  void send_down(const LinkMessage& message) override {
    if (message.kind == LinkMessage::Kind::status && is_root) require(message.bytes.starts_with("  rank"));
  }
  void print(std::string_view text) override { require(!text.empty()); }
  void end_job(std::string reason) override { require(reason.starts_with("deadlock")); }

  bool is_root = false;
};

/// The first byte says whether the supervisor has a parent. Its own rank has exited, and it has one child.
bool run_supervisor_messages(std::string_view bytes) {
  Input input(bytes);
  CheckedEnvironment environment;
  environment.is_root = input.take<std::uint8_t>() % 2 == 0;
  job::Supervisor supervisor(environment, supervised_ranks, std::vector{0}, !environment.is_root);
  supervisor.ranks().exited(0);
  supervisor.child_joined(1);

  std::string_view stream = input.rest();
  for (std::string_view before = stream; const auto message = LinkMessage::take_frame(stream); before = stream) {
    require(message->frame() == before.substr(0, before.size() - stream.size()));
    const bool from_parent = !environment.is_root && message->kind >= LinkMessage::Kind::query;
    from_parent ? supervisor.from_parent(*message, {}) : supervisor.from_child(1, *message);
    supervisor.advance({});
  }
  return stream.empty();
}

job::Replies replies_of_ring(int first, int end) {
  job::Replies replies{{.ranks = supervised_ranks - 1}, job::MergedReports(supervised_ranks)};
  for (int rank = first; rank < end; ++rank) {
    const std::string next = job::format_rank(job::Process{rank + 1});
    const std::vector<std::string> frames{"main at a.c:3"};
    replies.reports.add(rank, "in MPI_Recv, for " + next + job::as_detail(" (8 bytes)") + job::as_stack(frames), "n1");
  }
  return replies;
}

std::string stream_of(bool has_parent, const std::vector<LinkMessage>& messages) {
  std::string stream(1, has_parent ? '\1' : '\0');
  for (const LinkMessage& message : messages) stream += message.frame();
  return stream;
}

Seeds supervisor_message_seeds() {
  using Kind = LinkMessage::Kind;
  const job::Replies replies = replies_of_ring(1, supervised_ranks);
  std::string totals;
  replies.totals.put(totals);
  const auto reply = [&](int query) { return LinkMessage{Kind::replies, query, 0, replies.encode()}; };
  return {
      stream_of(false, {{Kind::totals, 0, 0, totals}, reply(1), reply(2)}),
      stream_of(false, {{Kind::status_wanted}, reply(1), {Kind::finding, 2, 0, {"key\0why", 7}}, {Kind::checked}}),
      stream_of(true, {{Kind::status_query, 7, 900}, reply(7), {Kind::status, 0, 0, "text"}, {Kind::release_sends}}),
      stream_of(true, {{Kind::farewell, 0, 0, replies.encode()}})};
}

Seeds supervisor_message_traps() {
  using Kind = LinkMessage::Kind;
  std::string too_many;
  job::Totals{.ranks = supervised_ranks + 1}.put(too_many);
  return {stream_of(false, {{Kind::totals, 0, 0, too_many}}),
          stream_of(false, {{Kind::farewell, 0, 0, replies_of_ring(supervised_ranks, supervised_ranks + 1).encode()}}),
          stream_of(false, {{Kind::release_sends}})};
}

const Registration supervisor_harness({"supervisor_messages", run_supervisor_messages, supervisor_message_seeds,
                                       supervisor_message_traps});

}  // namespace
}  // namespace starling::fuzz
