#include "diagnosis/rank_report.hpp"

#include <utility>

#include "base/stack.hpp"
#include "base/text.hpp"
#include "coll/sequence/call_identity.hpp"
#include "job/rank_report.hpp"
#include "progress/wait_reasons.hpp"
#include "pt2pt/engine.hpp"
#include "pt2pt/partitioned.hpp"

namespace starling::diagnosis {
namespace {

using progress::MessageSummary;
using progress::ReportDetail;
using pt2pt::TrafficClass;

constexpr std::size_t most_listed = 4;

std::string with_tag(std::optional<int> tag) { return tag ? base::format("with tag {}", *tag) : "with any tag"; }

std::string of_size(Bytes size) {
  return job::as_detail(base::format(" ({} byte{})", base::grouped(size), size == 1 ? "" : "s"));
}

/// Adds the rank that the user gave, if that is not the rank in MPI_COMM_WORLD.
std::string peer_of(const MessageSummary& message) {
  if (!message.peer) return "any rank";
  const bool same = message.rank == static_cast<int>(*message.peer) || message.communicator.empty();
  return job::format_rank(*message.peer) +
         (same ? "" : job::as_detail(base::format(" ({} in the communicator)", message.rank)));
}

/// Keeps the first few items, and only counts the rest.
class ShortList {
 public:
  void add(auto make_words) {
    if (++count_ <= most_listed) first_.push_back(make_words());
  }

  [[nodiscard]] std::vector<std::string> items() const {
    std::vector<std::string> items = first_;
    if (count_ > most_listed) items.push_back(base::format("{} more", count_ - most_listed));
    return items;
  }

 private:
  std::vector<std::string> first_;
  std::size_t count_ = 0;
};

class ReasonList final : public progress::WaitReasons {
 public:
  explicit ReasonList(ReportDetail detail) : WaitReasons(detail) {}

  void add(std::string words) override {
    reasons_.add([&] { return words; });
  }

  void add_receive(const MessageSummary& message) override {
    reasons_.add([&] {
      if (message.communicator.empty()) return peer_of(message);
      return base::format("a message from {} {} on {}", peer_of(message), with_tag(message.tag), message.communicator);
    });
  }

  void add_send(const MessageSummary& message, Bytes size) override {
    reasons_.add([&] {
      if (message.communicator.empty()) return peer_of(message);
      return base::format("{} to receive its message {} on {}{}", peer_of(message), with_tag(message.tag),
                          message.communicator, of_size(size));
    });
  }

  /// Empty, or a comma and the reasons.
  [[nodiscard]] std::string text() const {
    std::string text;
    for (const std::string& words : reasons_.items()) text += (text.empty() ? ", waiting for " : "\nand for ") + words;
    return text;
  }

 private:
  ShortList reasons_;
};

std::string reasons_of(const progress::Describer& describe, ReportDetail detail) {
  ReasonList reasons(detail);
  describe(reasons);
  return reasons.text();
}

std::string describe(const pt2pt::UnexpectedMessage& message, const pt2pt::PointToPointComm* comm,
                     ReportDetail detail) {
  const std::string sender = job::format_rank(message.sender);
  if (message.flags.traffic_class() == TrafficClass::collective) {
    return base::format("what {} has sent in {}", sender, coll::CallIdentity::describe(message.flags, message.key.tag));
  }
  if (const std::optional<int> partition = pt2pt::Partitioned::partition_with(message.key.tag)) {
    return base::format("partition {} of a partitioned send from {}{}", *partition, sender, of_size(message.size()));
  }
  const std::string title = comm ? comm->title(detail) : "a communicator that this rank lacks";
  return base::format("a message from {} {} on {}{}",
                      comm ? peer_of(comm->summarize(message.sender, message.key.tag, detail)) : sender,
                      with_tag(message.key.tag), title, of_size(message.size()));
}

/// Lists the messages whose header flags are wanted.
std::vector<std::string> list_unexpected_messages(ReportDetail detail, bool (*wanted)(pt2pt::HeaderFlags)) {
  ShortList messages;
  for (const Ref<pt2pt::Matcher>& matcher : pt2pt::engine().matchers().all()) {
    const auto lock = matcher->lock();
    matcher->for_each_unexpected([&](const pt2pt::UnexpectedMessage& message) {
      if (wanted(message.flags)) messages.add([&] { return describe(message, matcher->comm(), detail); });
    });
  }
  return messages.items();
}

bool is_users_send(pt2pt::HeaderFlags flags) { return flags.traffic_class() == TrafficClass::point_to_point; }

/// A collective's messages are left out, because which of them have come depends on its algorithm.
std::string unreceived_lines(ReportDetail detail) {
  std::string lines;
  for (const std::string& message : list_unexpected_messages(detail, is_users_send))
    lines += "\nunreceived: " + message;
  return lines;
}

/// A stack of one frame would only repeat the call site.
std::string lines_of(const base::Stack& stack) {
  const base::StackLines frames = base::describe(stack);
  return frames.size() > 1 ? job::as_stack(frames) : "";
}

std::string describe_call(const base::CallSite& site, const progress::Describer& describe) {
  return base::describe(site) + reasons_of(describe, ReportDetail::source_lines);
}

}  // namespace

bool user_thread_waits() {
  bool any = !progress::on_progress_thread;
  progress::engine().parked_threads().for_each([&](const auto& /*waiter*/, const auto& place) { any |= !!place; });
  return any;
}

/// The unexpected messages come early, because the end of a long report is cut off.
std::string describe_waits(const progress::Waiter& sleeper) {
  std::string text;
  std::string unreceived = unreceived_lines(ReportDetail::source_lines);
  const auto add = [&](const progress::Waiter& waiter, const std::optional<progress::ThreadPlace>& place) {
    if (!place) return;
    text += text.empty() ? "in " : "\nanother thread is in ";
    text += describe_call(place->site, waiter.describer()) + std::exchange(unreceived, "") + lines_of(place->stack);
  };
  add(sleeper, progress::ThreadPlace::of_this_thread());
  progress::engine().parked_threads().for_each(add);
  return text;
}

std::string describe_poll(const progress::Describer& test) {
  return "polling with " + describe_call(base::current_call_site(), test) +
         unreceived_lines(ReportDetail::source_lines) + lines_of(base::current_stack());
}

std::string describe_test_briefly(const progress::Describer& test) {
  const std::string reasons = reasons_of(test, ReportDetail::arguments);
  return reasons.empty() ? "" : base::current_call_site().procedure + reasons;
}

std::string describe_polls_briefly(const std::vector<std::string>& tests) {
  std::string text;
  for (const std::string& test : tests) text += (text.empty() ? "polling with " : "\nand with ") + test;
  return text + unreceived_lines(ReportDetail::arguments);
}

std::vector<std::string> describe_unexpected_messages() {
  return list_unexpected_messages(ReportDetail::source_lines, [](pt2pt::HeaderFlags flags) {
    return is_users_send(flags) || flags.traffic_class() == TrafficClass::collective;
  });
}

}  // namespace starling::diagnosis
