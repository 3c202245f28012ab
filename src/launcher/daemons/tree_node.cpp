#include "launcher/daemons/tree_node.hpp"

#include <fcntl.h>

#include <algorithm>
#include <climits>

#include "launcher/daemons/branch.hpp"
#include "launcher/daemons/local_ranks.hpp"

namespace starling::launcher {
namespace {

using Kind = TreeMessage::Kind;

void reserve_descriptors(int ranks, int branches, bool tolerant, rlimit limit) {
  // A rank takes two stdio pipes and a connection, and a branch takes three pipes. Tolerating failures adds a pidfd.
  const int needed = 3 * (ranks + branches) + (tolerant ? ranks : 0) + 32;
  if (std::cmp_greater(needed, limit.rlim_max)) {
    fail(ErrorClass::other, "{} {} {} open files, but the hard limit is {}. See `ulimit -Hn`", base::grouped(ranks),
         ranks == 1 ? "rank needs" : "ranks need", base::grouped(needed),
         base::grouped(static_cast<std::int64_t>(limit.rlim_max)));
  }
  limit.rlim_cur = limit.rlim_max;
  base::checked(::setrlimit(RLIMIT_NOFILE, &limit), "raise the limit on open files");
  // The kernel takes milliseconds to enlarge the descriptor table of a process that has threads, so this enlarges it
  // before any thread starts.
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

TreeNode::TreeNode(const JobDescription& description, int first, int end, const job::InheritedState& inherited_state)
    : hosts_(description.rank_map.runs),
      input_host_(description.input_host()),
      tolerant_(description.plan.tolerates_failures()) {
  std::vector<int> ranks = description.rank_map.ranks_on(first);
  const std::vector<int> bounds = branch_bounds(first, end, description.plan.fan_out);
  reserve_descriptors(static_cast<int>(ranks.size()), static_cast<int>(bounds.size()) - 1, tolerant_,
                      inherited_state.open_files);
  // The local ranks come first, so that the forked subreaper holds none of the branches' pipes open.
  if (!ranks.empty()) {
    auto own_ranks = std::make_unique<LocalRanks>(description, first, std::move(ranks), inherited_state);
    own_ranks_ = own_ranks.get();
    children_.push_back({first, first + 1, std::move(own_ranks)});
  }
  std::shared_ptr<const SecretFile> secret_file;
  if (bounds.size() > 1 && description.scheduler != Scheduler::none && description.scheduler != Scheduler::slurm) {
    secret_file = std::make_shared<const SecretFile>(description.context.folder);
  }
  for (std::size_t index = 1; index < bounds.size(); ++index) {
    const auto [from, to] = std::pair(bounds[index - 1], bounds[index]);
    const Branch::Setup setup{description, first, from, to, inherited_state};
    children_.push_back({from, to, std::make_unique<Branch>(setup, secret_file)});
  }
  planned_ = std::ssize(children_);
}

void TreeNode::send_down(const TreeMessage& message) {
  if (message.kind == Kind::output_credit) {
    unacknowledged_[message.value] -= message.detail;
  } else if (message.kind == Kind::look_up) {
    look_up(message, nullptr);
  } else if (message.kind == Kind::card) {
    store_card(message);
  } else if (message.kind >= Kind::lease && message.kind <= Kind::input) {
    const Route route = route_to(message.kind == Kind::input ? input_host_ : message.subject);
    if (route) send(route, message);
  } else {
    for (Child& child : children_) send(&child, message);
  }
  relay();
}

void TreeNode::watch(PollSet& poll_set) const {
  for (const Child& child : children_) child.subtree->watch(poll_set);
}

void TreeNode::serve(const PollSet& poll_set) {
  for (const Child& child : children_) child.subtree->serve(poll_set);
  relay();
}

bool TreeNode::finished() const {
  return std::ranges::all_of(children_, [](const Child& child) { return child.subtree->finished(); });
}

bool TreeNode::signal_own_ranks(int signal) { return own_ranks_ && own_ranks_->pass_on_signal(signal); }

void TreeNode::adopt(int host, std::unique_ptr<Subtree> branch) {
  children_.push_back({host, host + 1, std::move(branch)});
  adopted_[host] = &children_.back();
}

void TreeNode::become_leaf(const std::vector<TreeMessage>& resent) {
  unacknowledged_ = {};
  for (const TreeMessage& message : resent) {
    if (message.kind == Kind::output) unacknowledged_[message.value] += std::ssize(message.bytes);
  }
  for (Child& child : children_) {
    if (child.subtree.get() != own_ranks_) send(&child, {Kind::detach, child.first, 1});
  }
  for (const auto& [key, card] : cards_) {
    if (!card.bytes) upward_.push_back({Kind::look_up, key.first, key.second});
  }
  relay();
}

TreeNode::Route TreeNode::route_to(int host) {
  if (const auto adopted = adopted_.find(host); adopted != adopted_.end()) return adopted->second;
  const auto end = children_.begin() + planned_;
  const auto child = std::ranges::upper_bound(children_.begin(), end, host, {}, &Child::end);
  return child != end && child->first <= host ? &*child : nullptr;
}

void TreeNode::send(Route route, const TreeMessage& message) {
  if (route) {
    route->subtree->send_down(message);
  } else {
    upward_.push_back(message);
  }
}

/// This repeats until no child has a message, because handling one child's message may produce another child's.
void TreeNode::relay() {
  for (bool any = true; std::exchange(any, false);) {
    for (Child& child : children_) {
      for (TreeMessage& message : child.subtree->take_upward()) {
        handle(std::move(message), child);
        any = true;
      }
      any |= complete_look_ups(child);
    }
  }
  return_output_credit();
}

void TreeNode::handle(TreeMessage message, Child& child) {
  if (message.kind == Kind::look_up) return look_up(message, &child);
  if (message.kind == Kind::card) store_card(message);
  if (message.kind == Kind::card && !tolerant_) return;
  if (message.kind == Kind::output) {
    child.uncredited[message.value] += std::ssize(message.bytes);
    unacknowledged_[message.value] += std::ssize(message.bytes);
  }
  upward_.push_back(std::move(message));
}

void TreeNode::look_up(const TreeMessage& request, Route requester) {
  CachedCard& card = cards_[{request.subject, request.value}];
  if (card.bytes) return send(requester, {Kind::card, request.subject, request.value, 0, *card.bytes});
  card.requesters.push_back(requester);
  if (card.requesters.size() > 1) return;
  const Route route = tolerant_ ? nullptr : route_to(hosts_.host_of(job::Process{request.subject}));
  if (route) route->requested_cards.emplace_back(request.subject, request.value);
  send(route, request);
}

/// A child that has finished sends nothing more, so this answers its outstanding look-ups with empty cards. Returns
/// true if the child has finished and had been asked for any card.
bool TreeNode::complete_look_ups(Child& child) {
  if (child.requested_cards.empty() || !child.subtree->finished()) return false;
  for (const auto& [rank, round] : std::exchange(child.requested_cards, {})) {
    if (!cards_[{rank, round}].bytes) store_card({Kind::card, rank, round, 0, ""});
  }
  return true;
}

void TreeNode::store_card(const TreeMessage& reply) {
  CachedCard& card = cards_[{reply.subject, reply.value}];
  card.bytes = reply.bytes;
  for (const Route requester : std::exchange(card.requesters, {})) send(requester, reply);
}

/// Credit goes back in large amounts, so that a job that prints little causes no credit messages at all.
void TreeNode::return_output_credit() {
  for (int stream = 0; stream < std::ssize(unacknowledged_); ++stream) {
    if (unacknowledged_[stream] >= output_window) continue;
    for (Child& child : children_) {
      while (child.uncredited[stream] >= output_window / 2) {
        const int bytes = static_cast<int>(std::min<std::int64_t>(child.uncredited[stream], INT_MAX));
        child.uncredited[stream] -= bytes;
        send(&child, {Kind::output_credit, 0, stream, bytes});
      }
    }
  }
}

}  // namespace starling::launcher
