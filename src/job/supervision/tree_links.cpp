#include "job/supervision/tree_links.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/wire_format.hpp"
#include "job/launcher.hpp"
#include "job/network_interfaces.hpp"
#include "job/slurm_network.hpp"

namespace starling::job {
namespace {

/// With this many children for each leader, 4,369 hosts are within three links of the root.
constexpr std::int64_t fan_out = 16;

/// The leaders have all just left a fence, so only a network that drops their packets takes this long.
constexpr std::chrono::seconds calling_time{10};
constexpr std::chrono::seconds listening_time{60};

/// A rank puts each name only once, and a job may turn out to need a second tree, with more leaders.
std::string invitation_key(std::span<const int> leaders) { return base::format("tree{}", leaders.size()); }

}  // namespace

void TreeLinks::invite_children(ProcessManager& manager, std::span<const int> leaders, int index, bool under_srun) {
  children_to_come_ = static_cast<int>(std::clamp<std::int64_t>(std::ssize(leaders) - 1 - index * fan_out, 0, fan_out));
  if (children_to_come_ == 0) return;
  acceptor_ = std::make_unique<Acceptor>(make_secret());
  const std::string wanted = interface_setting.peek();
  const std::string host = under_srun ? control_address(wanted, address_towards_srun()) : control_addresses(wanted);
  const std::string text = acceptor_->invitation(host).text();
  manager.put(invitation_key(leaders), std::as_bytes(std::span(text)));
}

void TreeLinks::call_parent(ProcessManager& manager, std::span<const int> leaders, int index) {
  if (acceptor_) acceptor_closes_ = base::Clock::now() + listening_time;
  if (index == 0) return;
  const int parent = leaders[(index - 1) / fan_out];
  const std::vector<std::byte> bytes = manager.get(parent, invitation_key(leaders));
  const auto invitation = Invitation::parse({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
  if (!invitation) fail(ErrorClass::other, "the launcher has garbled rank {}'s address", parent);
  try {
    Dialer dialer(as_seen_by_this_task(*invitation));
    add_remote(dialer.complete(base::Clock::now() + calling_time), Peer::parent, parent);
  } catch (const base::Error& error) {
    print_reason(
        base::format("warning: a deadlock will go unnoticed, and so may the loss of this host, because rank "
                     "{} cannot be reached: {}",
                     parent, error.what()));
  }
}

void TreeLinks::add_on_node(base::Descriptor socket, Peer peer, int rank) {
  add({ControlStream(std::move(socket), {}, std::nullopt), peer, true, rank});
}

void TreeLinks::add_remote(ControlConnection connection, Peer peer, std::optional<int> rank) {
  add({ControlStream(std::move(connection.socket), {}, StreamCipher(connection.keys)), peer, false, rank});
}

/// Links are made in MPI_Init, so a rank that is known to be at the other end is using MPI.
void TreeLinks::add(Link link) {
  link.using_mpi = link.rank.has_value();
  links_.emplace_back(std::move(link)).stream.send(presence(using_mpi_).frame());
}

LinkMessage TreeLinks::presence(bool using_mpi) const { return {LinkMessage::Kind::presence, own_rank_, using_mpi}; }

bool TreeLinks::has_parent() const { return std::ranges::count(links_, Peer::parent, &Link::peer) > 0; }

bool TreeLinks::parent_is_using_mpi() const {
  return std::ranges::any_of(links_, [](const Link& link) { return link.peer == Peer::parent && link.using_mpi; });
}

bool TreeLinks::any_subtree_in_use() const {
  return std::ranges::any_of(links_, [](const Link& link) { return link.peer == Peer::child && link.subtree_in_use; });
}

void TreeLinks::send(Peer to, const LinkMessage& message) {
  const std::string frame = message.frame();
  for (Link& link : links_) {
    if (link.peer == to) link.stream.send(frame);
  }
}

void TreeLinks::report(bool using_mpi) {
  using_mpi_ = using_mpi;
  for (const Peer to : {Peer::child, Peer::parent}) send(to, presence(using_mpi));
}

void TreeLinks::report_subtree(bool in_use) {
  if (std::exchange(subtree_in_use_, in_use) != in_use) send(Peer::parent, {LinkMessage::Kind::in_use, in_use});
}

void TreeLinks::take_leave() {
  for (const Link& link : links_) {
    if (link.peer == Peer::parent && link.stream.flushed()) link.stream.stop_sending();
  }
}

void TreeLinks::watch(PollSet& poll_set) const {
  for (const Link& link : links_) link.stream.watch(poll_set);
  if (!acceptor_) return;
  poll_set.for_events(acceptor_->awaited());
  poll_set.until(acceptor_closes_);
}

std::optional<int> TreeLinks::serve(const PollSet& poll_set, Supervisor& supervisor) {
  std::optional<int> dead;
  for (auto link = links_.begin(); link != links_.end();) {
    bool garbled = false;
    try {
      if (link->stream.serve(poll_set)) receive(*link, supervisor);
    } catch (const base::Error&) {
      garbled = true;
      link->stream.send(presence(false).frame());  // The other end is not to take this rank for dead.
    }
    if (!garbled && !link->stream.closed()) {
      ++link;
      continue;
    }
    if (!garbled && link->using_mpi && (link->on_node || !link->stream.broken()) && !dead) dead = link->rank;
    if (link->peer == Peer::parent) supervisor.parent_left();
    if (link->joined) supervisor.child_left(link->rank.value_or(0));
    link = links_.erase(link);
  }
  accept_children(poll_set);
  return dead;
}

void TreeLinks::accept_children(const PollSet& poll_set) {
  if (children_to_come_ == 0 || due(acceptor_closes_)) acceptor_.reset();
  if (!acceptor_ || !poll_set.any_ready(acceptor_->awaited())) return;
  if (std::optional<ControlConnection> call = acceptor_->advance()) add_remote(std::move(*call), Peer::child, {});
}

/// A child that tries several addresses at once may connect twice, but speaks on only one link.
void TreeLinks::receive(Link& link, Supervisor& supervisor) {
  std::string_view rest = link.stream.received();
  while (const std::optional<LinkMessage> message = LinkMessage::take_frame(rest)) {
    if (message->kind == LinkMessage::Kind::presence) {
      link.using_mpi = message->detail != 0;
      if (link.peer == Peer::parent || std::exchange(link.joined, true)) continue;
      link.rank = message->value;
      supervisor.child_joined(message->value);
      if (!link.on_node) --children_to_come_;
    } else if (message->kind == LinkMessage::Kind::in_use) {
      link.subtree_in_use = message->value != 0;
    } else if (link.peer == Peer::parent) {
      supervisor.from_parent(*message, base::Clock::now());
    } else {
      if (!link.joined) base::fail_garbled();
      supervisor.from_child(link.rank.value_or(0), *message);
    }
  }
  link.stream.consume(link.stream.received().size() - rest.size());
}

}  // namespace starling::job
