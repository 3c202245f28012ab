#include "coll/sequence/collective_request.hpp"

#include <set>

#include "coll/sequence/segment_setup.hpp"
#include "job/rank_report.hpp"
#include "progress/wait_reasons.hpp"
#include "pt2pt/engine.hpp"
#include "pt2pt/protocols/fast_receive.hpp"
#include "pt2pt/protocols/receive.hpp"
#include "pt2pt/protocols/send.hpp"

namespace starling::coll {
namespace {

/// This bit is set in the source of a message that crosses an inter-communicator, whose two groups both count from
/// zero.
constexpr int from_remote_group = 1 << 30;

/// In bytes. A longer message is not eager, so its receive is posted at once and its sender can start (alltoall-64KiB).
constexpr Bytes longest_deferred_receive = 16 * 1024;

constexpr std::string_view same_amount = "The ranks' counts and datatypes must describe the same amount of data";

const Hierarchy* hierarchy_of(const CollectiveComm& comm) {
  const job::HostMap& host_map = progress::engine().transports().hosts();
  if (host_map.single_host() && !comm.group().has_connected_processes()) return nullptr;
  return static_cast<const Hierarchy*>(&comm.group().hierarchy([&] {
    std::vector<int> hosts(comm.size());
    for (int rank = 0; rank < comm.size(); ++rank) hosts[rank] = host_map.host_of(comm.group()[rank]);
    return base::make<Hierarchy>(std::move(hosts), comm.rank());
  }));
}

/// Whether a call on several hosts could use the segment.
bool has_stage_on_host(CollectiveKind kind, SegmentUse use) {
  using enum CollectiveKind;
  if (kind == gather || kind == scatter) return use == SegmentUse::always;
  return kind != alltoall && kind != reduce_scatter && kind != reduce_scatter_block;
}

}  // namespace

CollectiveRequest::CollectiveRequest(CollectiveComm& comm, CollectiveForm form, Ownership ownership)
    : Request(ownership == Ownership::keeps_comm ? &comm : nullptr, form == CollectiveForm::persistent),
      Exchange(comm.rank(), comm.size(), comm.inter() ? comm.peer_group().size() : 0, hierarchy_of(comm),
               progress::engine().oversubscribed()),
      comm_(comm),
      sequence_(comm.sequence()),
      matcher_(sequence_.matcher()),
      segment_ranks_(inter() ? 1 : ranks_on_host()),
      blocking_(form == CollectiveForm::blocking) {}

void CollectiveRequest::enter(const CollectiveCall& call, CollectiveForm form) {
  identity_ = call.identity;
  flags_ = identity_.flags();
  tag_ = sequence_.enter(form, identity_);
  if (call.precheck) precheck_ = Ref(*call.precheck);
}

void CollectiveRequest::run(const CollectiveCall& call, const BoundAlgorithm& algorithm) {
  request::Request* reused = call.comm.blocking_request().get();
  if (!reused || !reused->complete() || call.precheck || base::concurrent()) [[unlikely]] {
    return run_with_new_request(call, algorithm);
  }
  static_cast<CollectiveRequest*>(reused)->run_and_wait(call, algorithm);
}

[[gnu::noinline]] void CollectiveRequest::run_with_new_request(const CollectiveCall& call,
                                                               const BoundAlgorithm& algorithm) {
  // With threads, another one may still hold the request when this one returns.
  const bool reusable = !call.precheck && !base::concurrent();
  const auto request = base::make<CollectiveRequest>(call.comm, CollectiveForm::blocking,
                                                     reusable ? Ownership::kept_by_comm : Ownership::keeps_comm);
  request->run_and_wait(call, algorithm);
  // If there is one already, this call came from a user's operation, and that request is still running.
  if (reusable && !call.comm.blocking_request()) call.comm.blocking_request() = request;
}

[[gnu::always_inline]] inline SegmentManager* CollectiveRequest::segment_manager_for(SegmentUse use) {
  // The barriers inside most other procedures must be ordered after messages that the library has already sent.
  const bool allowed = is_collective_operation(identity_.kind()) || identity_.kind() == CollectiveKind::win_fence;
  if (use == SegmentUse::never || !allowed || segment_ranks_ == 1) return nullptr;
  if (hierarchy() && !has_stage_on_host(identity_.kind(), use)) return nullptr;  // It need not wait for a turn.
  if (persistent() && !own_segment_manager_) [[unlikely]] {
    own_segment_manager_ = std::make_unique<SegmentManager>(CollectiveRegistry::instance().segment_pool());
  }
  SegmentManager& manager = persistent() ? *own_segment_manager_ : sequence_.segment_manager();
  const bool short_enough = use == SegmentUse::always || segment_ranks_ > 2 || progress::engine().oversubscribed();
  return manager.count_call(tag_, short_enough) ? &manager : nullptr;
}

/// For a call that has yet to begin.
[[gnu::noinline]] bool CollectiveRequest::end_if_faulty() {
  const base::Error* fault = sequence_.fault();
  if (!fault) return false;
  outcome_.error = std::make_unique<base::Error>(*fault);
  finish();
  return true;
}

/// For a call that has begun, and has no transfer under way.
[[gnu::noinline]] bool CollectiveRequest::give_up_if_faulty() {
  if (faulty_) {
    if (matcher_.revoke(*error_)) pt2pt::end_faulty_transfers();
  } else if (const base::Error* revocation = matcher_.revocation()) {
    error_ = std::make_unique<base::Error>(*revocation);
  } else {
    return false;
  }
  drop_staged_message();
  return true;
}

/// Returns true if the call has ended. Otherwise the progress loop will resume it.
[[gnu::always_inline]] inline bool CollectiveRequest::advance() {
  while (!(progress::has_faults() && give_up_if_faulty())) {
    waiting_.resume();
    if (coroutine_.done()) break;
    if (awaited_.slot) {
      schedule_when_ready();
      return false;
    }
    if (suspend()) return false;
  }
  coroutine_.reset();
  if (segment_manager_) {
    share_failure();
    set_segment(nullptr);
    segment_manager_->pass_on();
  }
  if (error_) [[unlikely]] {
    outcome_.error = std::move(error_);
    set_failed(false);
    if (segment_manager_ && matcher_.revocation()) segment_manager_->unpin_if_idle();
    finish();
    if (progress::has_faults()) progress::count_fault();
  } else {
    finish();
  }
  return true;
}

[[gnu::always_inline]] inline void CollectiveRequest::begin(const BoundAlgorithm& algorithm) {
  if (progress::has_faults() && end_if_faulty()) return;
  segment_manager_ = segment_manager_for(algorithm.use());
  // The slowest rank never waits in the segment, so it would never poll. It makes progress now if there may be work.
  progress::serve_peers(/*reads_no_frames=*/segment_manager_ != nullptr);
  retain();
  Segment* const acquired = segment_manager_ && !precheck_ ? segment_manager_->try_acquire() : nullptr;
  if (acquired) use_segment(acquired, algorithm.use());
  const bool can_start = acquired || (!segment_manager_ && !precheck_);
  coroutine_ = can_start ? algorithm(*this) : after_preliminaries(algorithm);
  waiting_ = coroutine_.handle();
  if ((can_start || !segment_manager_ || segment_manager_->acquire_or_queue(*this)) && advance()) release();
}

void CollectiveRequest::launch(const BoundAlgorithm& algorithm) { begin(algorithm); }

void CollectiveRequest::resume() {
  awaited_.slot = nullptr;
  if (advance()) release();
}

void CollectiveRequest::run_and_wait(const CollectiveCall& call, const BoundAlgorithm& algorithm) {
  const progress::BlockingCall blocking;  // A step may copy for a long time before it waits.
  reopen();
  enter(call, CollectiveForm::blocking);
  begin(algorithm);
  if (!complete()) wait();
  if (outcome_.error) [[unlikely]] {
    throw base::Error(*std::exchange(outcome_.error, nullptr));
  }
}

Coroutine CollectiveRequest::after_preliminaries(const BoundAlgorithm algorithm) {
  if (precheck_) {
    flags_ = identity_.flags(pt2pt::TrafficClass::precheck);
    co_await precheck_->run(*this);
  }
  if (segment_manager_ && segment_manager_->needs_setup()) {
    flags_ = identity_.flags(pt2pt::TrafficClass::internal);
    const auto set_up = [this] {
      std::vector<job::Process> processes(size());
      for (int member = 0; member < size(); ++member) processes[member] = comm_.group()[in_group(member)];
      return set_up_segment(*this, *segment_manager_, std::move(processes));
    };
    Coroutine setup = hierarchy() ? on_host(set_up) : set_up();
    co_await setup;
  }
  flags_ = identity_.flags();
  if (segment_manager_) use_segment(segment_manager_->segment(), algorithm.use());
  co_await algorithm(*this);
}

[[gnu::always_inline]] inline void CollectiveRequest::use_segment(Segment* segment, SegmentUse use) {
  if (use >= SegmentUse::unless_on_device && segment) {
    if (segment->has_had_long_device_data()) return;
    if (use == SegmentUse::on_device_here) segment->note_long_device_data();
  }
  set_segment(segment);
  if (segment) segment->begin_call(tag_, flags_);
}

bool CollectiveRequest::spin_on(const Flag& flag) {
  return may_spin_wait() && progress::spin_wait([flag] { return flag.is_set(); });
}

bool CollectiveRequest::ready(bool about_to_sleep) {
  if (about_to_sleep) segment()->prepare_to_sleep(awaited_);
  return awaited_.is_set() || (progress::has_faults() && matcher_.revocation());
}

void CollectiveRequest::wake(transport::shm::WaitingList& sleepers) {
  sleepers.take_all([&](int sleeper) { pt2pt::wake(segment_manager_->process_of(sleeper)); });
}

void CollectiveRequest::count_sent(int reader, Bytes size) {
  pt2pt::Peer& peer = pt2pt::peer_of(segment_manager_->process_of(reader));
  const auto lock = peer.lock();
  peer.traffic().count_sent(pt2pt::TrafficClass::collective, pt2pt::Traffic::collective_segment, size);
}

void CollectiveRequest::note_disagreement(const Slot& theirs) {
  const auto report = [&](int other, const CallSummary& its_call, const CallSummary& own_call) {
    sequence_.report_mismatch(segment_manager_->process_of(other), {its_call.tag, its_call.flags},
                              {own_call.tag, own_call.flags});
  };
  if (const auto earlier = segment()->find_earlier_mismatch()) {
    report(earlier->first.rank, earlier->first.call, earlier->second);
  }
  const CallSummary& own = segment()->call();
  if (theirs.call.tag != own.tag || theirs.call.flags != own.flags) report(theirs.rank, theirs.call, own);
  note_error(theirs.call.size == own.size
                 ? "some rank has another amount of data than this one"
                 : base::format("rank {} has {} bytes where this rank has {}", in_group(theirs.rank),
                                base::grouped(Bytes{theirs.call.size}), base::grouped(Bytes{own.size})));
}

/// Returns false if the step has ended meanwhile. Otherwise the thread that ends the step will resume the coroutine.
bool CollectiveRequest::suspend() {
  const base::Lock lock(mutex_);
  return suspended_ = pending_ > 0;
}

bool CollectiveRequest::step_complete() {
  if (deferred_) {
    if (!may_spin_wait() || pending_ > 0 || !try_fast_receive(*deferred_)) post_receive(*deferred_);
    deferred_.reset();
  }
  const base::Lock lock(mutex_);
  return pending_ == 0 && !faulty_;
}

void CollectiveRequest::track(pt2pt::Transfer& transfer) {
  transfer.report_to(*this);
  const base::Lock lock(mutex_);
  ++pending_;
}

void CollectiveRequest::start_send(int to, const Buffer& data) {
  const bool local = to < comm_.size();
  pt2pt::Peer& peer = pt2pt::peer_of(local ? comm_.group()[to] : comm_.peer_group()[to - comm_.size()]);
  const pt2pt::Envelope envelope{matcher_.context(), flags_, local ? comm_.rank() : comm_.rank() | from_remote_group,
                                 tag_};
  if (failed()) [[unlikely]] {
    return send_failure(peer.process(), envelope, data);
  }
  pt2pt::post_send(peer, envelope, data, pt2pt::SendMode::standard, [&] {
    auto transfer = base::make<pt2pt::Send>(nullptr, &peer, envelope, data);
    track(*transfer);
    return transfer;
  });
}

[[gnu::noinline]] void CollectiveRequest::send_failure(job::Process receiver, const pt2pt::Envelope& envelope,
                                                       const Buffer& data) {
  const auto transfer = base::make<pt2pt::Send>(nullptr, &pt2pt::peer_of(receiver), envelope, data);
  track(*transfer);
  transfer->start_failed([this] {
    const base::Lock lock(mutex_);
    return *error_;
  }());
}

int CollectiveRequest::source_of(int from) const {
  return from < comm_.size() ? from : (from - comm_.size()) | from_remote_group;
}

void CollectiveRequest::start_receive(int from, const Buffer& receive_buffer, const pt2pt::FusedReduction& fused) {
  if (deferred_) post_receive(*deferred_);
  deferred_.reset();
  if (may_spin_wait() && pending_ == 0 && receive_buffer.size() <= longest_deferred_receive) {
    deferred_.emplace(ReceiveArguments{from, receive_buffer, fused});
  } else {
    post_receive({from, receive_buffer, fused});
  }
}

void CollectiveRequest::post_receive(const ReceiveArguments& arguments) {
  const pt2pt::MatchKey key{source_of(arguments.from), tag_};
  const auto transfer = base::make<pt2pt::Receive>(nullptr, matcher_, key, arguments.receive_buffer);
  transfer->fuse_with(arguments.fused);
  track(*transfer);
  transfer->start();
}

bool CollectiveRequest::try_fast_receive(const ReceiveArguments& arguments) {
  const job::Process sender = process_of(source_of(arguments.from));
  request::Status status;
  if (!pt2pt::try_fast_receive(matcher_, sender, tag_, arguments.receive_buffer, arguments.fused, status)) {
    return false;
  }
  check_flags(status);
  return true;
}

void CollectiveRequest::check_flags(const request::Status& status) const {
  if (status.flags != flags_) {
    sequence_.report_mismatch(process_of(status.source), {tag_, status.flags}, {tag_, flags_});
  }
}

void CollectiveRequest::completed(const request::Outcome& outcome) {
  if (outcome.error && request::is_fault(*outcome.error)) [[unlikely]] {
    const base::Lock lock(mutex_);
    if (!std::exchange(faulty_, true)) error_ = std::make_unique<base::Error>(*outcome.error);
  } else {
    if (outcome.status.source >= 0) check_flags(outcome.status);  // A send's status has no source.
    if (outcome.error) {
      pt2pt::is_failure(*outcome.error)
          ? note_failure(*outcome.error)
          : note_truncation(outcome.status.source & ~from_remote_group, outcome.status.size);
    }
  }
  if (const base::Lock lock(mutex_); --pending_ > 0 || !std::exchange(suspended_, false)) return;
  schedule();
}

job::Process CollectiveRequest::process_of(int source) const {
  return source & from_remote_group ? comm_.peer_group()[source & ~from_remote_group] : comm_.group()[source];
}

/// Returns such words as ", next for rank 1, rank 2", or none.
std::string CollectiveRequest::describe_awaited_ranks() const {
  constexpr std::size_t most_named = 6;
  std::set<job::Process> awaited;
  pt2pt::engine().peers().for_each([&](pt2pt::Peer& peer) {
    peer.transfers().sends().for_each([&](const pt2pt::Send& send) {
      if (send.envelope().context == matcher_.context() && send.envelope().tag == tag_) awaited.insert(peer.process());
    });
  });
  const auto lock = matcher_.lock();
  matcher_.for_each_posted([&](const pt2pt::PostedReceive& posted) {
    if (posted.key().tag == tag_) awaited.insert(process_of(posted.key().source));
  });
  if (awaited_.slot && awaited_.writer != Flag::any_writer) {
    awaited.insert(segment_manager_->process_of(awaited_.writer));
  } else if (awaited_.slot) {
    for (int other = 0; other < size(); ++other) awaited.insert(segment_manager_->process_of(other));
    segment()->combining_tree().for_each_arrival(
        awaited_.epoch, [&](const Slot& arrived) { awaited.erase(segment_manager_->process_of(arrived.rank)); });
  }

  std::string ranks;
  for (std::size_t count = 0; const job::Process process : awaited) {
    if (++count <= most_named) ranks += (count == 1 ? ", next for " : ", ") + job::format_rank(process);
  }
  if (awaited.size() > most_named) ranks += base::format(" and {} more", awaited.size() - most_named);
  return ranks;
}

void CollectiveRequest::describe(progress::WaitReasons& reasons) const {
  // A step of any other procedure is explained by that procedure's name, which the report has already.
  const std::string call =
      is_collective_operation(identity_.kind()) ? CallIdentity::describe(identity_.flags(), tag_) : "the call";
  const std::string place = comm_.has_title() ? " on " + comm_.title(reasons.detail()) : "";
  // Which ranks this one waits for depends on the algorithm. They are given as a detail, so that they do not prevent
  // the reports of ranks in the same call from being merged.
  const std::string ranks = reasons.detail() >= progress::ReportDetail::peers ? describe_awaited_ranks() : "";
  reasons.add(base::format("the others to join {}{}{}", call, place, job::as_detail(ranks)));
}

void CollectiveRequest::note_truncation(int from, Bytes capacity) {
  note_error(
      base::format("rank {} sent more than the {} bytes that this rank expects of it", from, base::grouped(capacity)));
}

void CollectiveRequest::note_failure(const base::Error& error) {
  const base::Lock lock(mutex_);
  if (!failed() && !faulty_) error_ = std::make_unique<base::Error>(error);
  set_failed(true);
}

void CollectiveRequest::note_error(std::string_view what) {
  const base::Lock lock(mutex_);
  if (!error_) error_ = std::make_unique<base::Error>(ErrorClass::truncate, base::format("{}. {}", what, same_amount));
}

}  // namespace starling::coll
