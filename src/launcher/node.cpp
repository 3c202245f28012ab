#include "launcher/node.hpp"

#include <fcntl.h>

#include <algorithm>
#include <climits>

#include "launcher/branch.hpp"
#include "launcher/host.hpp"

namespace starling::launcher {
namespace {

using Kind = Message::Kind;

void reserve_descriptors(int ranks, int branches, rlimit limit) {
  const int needed = 3 * (ranks + branches) + 32;  // Two conduits and a connection, or three pipes.
  if (std::cmp_greater(needed, limit.rlim_max)) {
    fail(ErrorClass::other, "{} {} {} open files, but the hard limit is {}. See `ulimit -Hn`", base::grouped(ranks),
         ranks == 1 ? "rank needs" : "ranks need", base::grouped(needed),
         base::grouped(static_cast<std::int64_t>(limit.rlim_max)));
  }
  limit.rlim_cur = limit.rlim_max;
  base::checked(::setrlimit(RLIMIT_NOFILE, &limit), "raise the limit on open files");
  // The kernel takes milliseconds to enlarge the table of a process that has threads, so have it done before that.
  const base::Descriptor highest(::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, needed - 1));
}

}  // namespace

std::vector<int> branch_bounds(int first, int end, int fan_out) {
  const std::int64_t hosts = end - first - 1;
  const std::int64_t branches = std::min<std::int64_t>(hosts, fan_out);
  std::vector<int> bounds;
  bounds.reserve(branches + 1);
  for (int branch = 0; branch < branches; ++branch) {
    bounds.push_back(first + 1 + static_cast<int>(hosts * branch / branches));
  }
  bounds.push_back(end);
  return bounds;
}

Node::Node(const Assignment& assignment, int first, int end, const job::Inheritance& inheritance)
    : hosts_(assignment.layout.runs) {
  std::vector<int> ranks = assignment.layout.ranks_on(first);
  const std::vector<int> bounds = branch_bounds(first, end, assignment.plan.fan_out);
  reserve_descriptors(static_cast<int>(ranks.size()), static_cast<int>(bounds.size()) - 1, inheritance.open_files);
  // First, so that the keeper holds none of the branches' pipes open.
  if (!ranks.empty()) {
    children_.push_back({first, first + 1, std::make_unique<Host>(assignment, first, std::move(ranks), inheritance)});
  }
  for (std::size_t index = 1; index < bounds.size(); ++index) {
    const auto [from, to] = std::pair(bounds[index - 1], bounds[index]);
    children_.push_back({from, to, std::make_unique<Branch>(assignment, from, to, inheritance)});
  }
}

void Node::obey(const Message& order) {
  if (order.kind == Kind::printed) {
    unprinted_[order.value] -= order.detail;
  } else if (order.kind == Kind::look_up) {
    look_up(order, nullptr);
  } else if (order.kind == Kind::card) {
    learn(order);
  } else if (order.kind == Kind::start || order.kind == Kind::input) {
    const Way way = way_to(order.kind == Kind::start ? order.subject : hosts_.host_of(job::Process{0}));
    if (way) send(way, order);
  } else {
    for (Child& child : children_) send(&child, order);
  }
  relay();
}

void Node::watch(Wait& wait) const {
  for (const Child& child : children_) child.subtree->watch(wait);
}

void Node::serve(const Wait& wait) {
  for (const Child& child : children_) child.subtree->serve(wait);
  relay();
}

bool Node::finished() const {
  return std::ranges::all_of(children_, [](const Child& child) { return child.subtree->finished(); });
}

Node::Way Node::way_to(int host) {
  const auto child = std::ranges::upper_bound(children_, host, {}, &Child::end);
  return child != children_.end() && child->first <= host ? &*child : nullptr;
}

void Node::send(Way way, const Message& message) {
  if (way) {
    way->subtree->obey(message);
  } else {
    news_.push_back(message);
  }
}

/// Hearing one child may give another something to say.
void Node::relay() {
  for (bool any = true; std::exchange(any, false);) {
    for (Child& child : children_) {
      for (Message& message : child.subtree->take_news()) {
        hear(std::move(message), child);
        any = true;
      }
      any |= answer_for(child);
    }
  }
  repay_output();
}

void Node::hear(Message message, Child& child) {
  if (message.kind == Kind::look_up) return look_up(message, &child);
  if (message.kind == Kind::card) return learn(message);
  if (message.kind == Kind::output) {
    child.owed[message.value] += std::ssize(message.bytes);
    unprinted_[message.value] += std::ssize(message.bytes);
  }
  news_.push_back(std::move(message));
}

void Node::look_up(const Message& question, Way asker) {
  Card& card = cards_[{question.subject, question.value}];
  if (card.bytes) return send(asker, {Kind::card, question.subject, question.value, 0, *card.bytes});
  card.askers.push_back(asker);
  if (card.askers.size() > 1) return;
  const Way way = way_to(hosts_.host_of(job::Process{question.subject}));
  if (way) way->asked.emplace_back(question.subject, question.value);
  send(way, question);
}

/// A branch that has finished says no more, so the cards that it has not given are empty. True if it had been asked.
bool Node::answer_for(Child& child) {
  if (child.asked.empty() || !child.subtree->finished()) return false;
  for (const auto& [rank, round] : std::exchange(child.asked, {})) {
    if (!cards_[{rank, round}].bytes) learn({Kind::card, rank, round, 0, ""});
  }
  return true;
}

void Node::learn(const Message& answer) {
  Card& card = cards_[{answer.subject, answer.value}];
  card.bytes = answer.bytes;
  for (const Way asker : std::exchange(card.askers, {})) send(asker, answer);
}

/// In large parts, so that a job that prints little causes no answers at all.
void Node::repay_output() {
  for (int stream = 0; stream < std::ssize(unprinted_); ++stream) {
    if (unprinted_[stream] >= output_window) continue;
    for (Child& child : children_) {
      while (child.owed[stream] >= output_window / 2) {
        const int bytes = static_cast<int>(std::min<std::int64_t>(child.owed[stream], INT_MAX));
        child.owed[stream] -= bytes;
        send(&child, {Kind::printed, 0, stream, bytes});
      }
    }
  }
}

}  // namespace starling::launcher
