#include "recovery/service.hpp"

#include <algorithm>
#include <span>

#include "job/job.hpp"

namespace starling::recovery {
namespace {

/// The two groups of an inter-communicator come in the order of their first members' names.
Members in_common_order(const job::Group& local, const job::Group& peers, int rank) {
  if (&local == &peers) return {local, {}, rank};
  if (job::name_of(local[0]) < job::name_of(peers[0])) return {local, peers, rank};
  return {peers, local, peers.size() + rank};
}

}  // namespace

Members members_of(const pt2pt::PointToPointComm& comm) {
  return in_common_order(comm.group(), comm.peer_group(), comm.rank());
}

Service::Service(pt2pt::MessageEngine& engine) {
  current_service = this;
  engine.attach(static_cast<RecoveryHandler&>(*this));
  pt2pt::faults().add_listener(*this);
}

Service::~Service() { current_service = nullptr; }

void Service::revoke(const pt2pt::PointToPointComm& comm) try {
  const auto paused = progress::engine().pause_polling();
  pt2pt::revoke_locally(comm.context());
  if (spreading_) participant_.revocations.spread(*this, comm.context(), members_of(comm));
  progress::notify();
} catch (...) {
  progress::abort_on_exception();
}

void Service::set_spreading(bool wanted) {
  const auto paused = progress::engine().pause_polling();
  spreading_ = wanted;
  if (!wanted) participant_.revocations.abandon();
}

void Service::start(PendingAgreement& pending, Value own) try {
  const auto paused = progress::engine().pause_polling();
  pending.number_ = participant_.agreements.next_number(pending.context_);
  pending_.push_back(&pending);
  participant_.agreements.start(*this, pending.context_, pending.members_, std::move(own));
  progress::notify();
} catch (...) {
  progress::abort_on_exception();
}

void Service::close(Context context) try {
  const auto paused = progress::engine().pause_polling();
  if (!participant_.agreements.is_open(context)) return;
  participant_.agreements.close(*this, context);
  progress::notify();
} catch (...) {
  progress::abort_on_exception();
}

std::vector<Context> Service::close_all(const job::SessionBase* session) {
  std::vector<Context> contexts;
  {
    const auto paused = progress::engine().pause_polling();
    participant_.agreements.for_each_open([&](Context context, const Members& members) {
      const job::Group& local = members.own < members.first->size() ? *members.first : *members.second;
      if (local.session().get() == session) contexts.push_back(context);
    });
  }
  for (const Context context : contexts) close(context);
  return contexts;
}

bool Service::is_open(Context context) const {
  const auto paused = progress::engine().pause_polling();
  return participant_.agreements.is_open(context);
}

bool Service::decisions_have_left() {
  const auto paused = progress::engine().pause_polling();
  const base::Lock keeps_peers(progress::engine().transports().network_mutex());
  std::erase_if(backlogged_, [this](Process process) {
    pt2pt::Peer* peer = pt2pt::engine().peers().find(process);
    if (!peer || has_ended(process)) return true;
    const auto lock = peer->lock();
    return peer->outgoing().drained();
  });
  return backlogged_.empty();
}

std::vector<Process> Service::awaited(const PendingAgreement& pending) const {
  const auto paused = progress::engine().pause_polling();
  return participant_.agreements.awaited(pending.context_, pending.number_);
}

std::vector<Process> Service::awaited_for_closing(Context context) const {
  const auto paused = progress::engine().pause_polling();
  return participant_.agreements.awaited(context, AgreementTable::closing);
}

void Service::on_recovery_frame(const transport::Frame& frame) {
  const std::optional<Message> message = reassembler_.add(frame.sender, frame.header[0], frame.payload);
  if (!message) return;
  if (spreading_ || is_of_agreement(message->kind)) return participant_.receive(*this, frame.sender, *message);
  pt2pt::revoke_locally(message->context);
}

void Service::on_process_ended(Process process, job::Fate /*fate*/) {
  reassembler_.forget(process);
  participant_.on_ended(*this, process);
  schedule_finished();
}

/// The header of each frame has the length of the whole message.
void Service::send(Process recipient, const Message& message) {
  if (has_ended(recipient)) return;
  const std::vector<std::byte> bytes = encode(message);
  pt2pt::Peer& peer = pt2pt::peer_of(recipient);
  const auto lock = peer.lock();
  for (std::span rest(bytes); !rest.empty();) {
    const std::size_t size = std::min<std::size_t>(rest.size(), peer.link().sizes().eager);
    peer.outgoing().send_control(pt2pt::FrameKind::recovery, {bytes.size()}, rest.first(size));
    rest = rest.subspan(size);
  }
  if (message.kind == MessageKind::decision && !peer.outgoing().drained()) backlogged_.insert(recipient);
}

bool Service::has_ended(Process process) const { return progress::has_faults() && pt2pt::faults().has_ended(process); }

void Service::on_decided(Context context, std::uint64_t number, const Value& decision) {
  participant_.on_decided(*this, context, decision);
  for (PendingAgreement* pending : pending_) {
    if (pending->context_ != context || pending->number_ != number) continue;
    pending->decided_ = true;
    pending->decision_ = decision;
  }
  schedule_finished();
}

void Service::schedule_finished() {
  std::erase_if(pending_, [this](PendingAgreement* pending) {
    const auto is_known = [&](int member) { return has_ended(pending->members_[member]); };
    if (!pending->decided_ || !std::ranges::all_of(pending->decision_.ended, is_known)) return false;
    pending->schedule();
    return true;
  });
}

std::optional<Members> Service::revoke_here(Context context) {
  pt2pt::revoke_locally(context);
  const Ref<pt2pt::Matcher> matcher = pt2pt::engine().matchers().of(context.key());
  Ref<const job::Group> local;
  Ref<const job::Group> peers;
  int rank = 0;
  if (const auto lock = matcher->lock(); const pt2pt::PointToPointComm* comm = matcher->comm()) {
    local = comm->group();
    peers = comm->peer_group();
    rank = comm->rank();
  }
  if (!local) return std::nullopt;
  return in_common_order(*local, *peers, rank);
}

}  // namespace starling::recovery
