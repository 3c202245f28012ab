#include "pt2pt/partitioned.hpp"

#include <algorithm>
#include <numeric>

#include "progress/wait_reasons.hpp"
#include "pt2pt/engine.hpp"
#include "pt2pt/protocols/receive.hpp"
#include "pt2pt/protocols/send.hpp"

namespace starling::pt2pt {
namespace {

using Side = PointToPointComm::Side;

ContextKey context_of_next_pair(PointToPointComm& comm, Side side, int rank, int tag) {
  // A communicator derives its children's contexts from a count, which never gets this high.
  constexpr std::uint64_t partitioned_contexts = std::uint64_t{1} << 63;
  return comm.context().derive(partitioned_contexts).derive(tag).derive(comm.count_partitioned(side, rank, tag)).key();
}

}  // namespace

Partitioned::Partitioned(PointToPointComm& comm, const Partitions& partitions, ContextKey context)
    : Request(&comm, true),
      partitions_(partitions),
      matcher_(engine().matchers().of(context)),
      type_(partitions.whole.type) {
  matcher_->follow(comm.matcher());
}

void Partitioned::require_partition(int partition) const {
  if (partition < 0 || partition >= partitions_.count) {
    fail(ErrorClass::arg, "there is no partition {}: the request has {}, numbered from 0", partition,
         partitions_.count);
  }
}

void Partitioned::begin(std::int64_t steps) {
  retain();
  if (const base::Lock lock(failure_mutex_); failure_) failure_.reset();
  steps_left_ = steps;
}

void Partitioned::note_failure(const base::Error& error) {
  const base::Lock lock(failure_mutex_);
  if (!failure_) failure_.emplace(error);
}

void Partitioned::throw_if_failed() {
  const base::Lock lock(failure_mutex_);
  if (failure_) throw base::Error(*failure_);
}

void Partitioned::end_step() {
  if (--steps_left_ > 0) return;
  if (failure_) outcome_.error = std::make_unique<base::Error>(*failure_);
  finish();
  release();
}

PartitionedSend::PartitionedSend(PointToPointComm& comm, const Partitions& data, int destination, int tag)
    : Partitioned(comm, data, context_of_next_pair(comm, Side::sending, destination, tag)),
      peer_(peer_at(comm, destination)),
      ready_(data.count) {
  division_ = {data.count, data.size_of_each()};
  envelope_ = {matcher_->context(), HeaderFlags(), comm.rank(), tag};
}

void PartitionedSend::start() {
  for (std::atomic<bool>& flag : ready_) flag.store(false, std::memory_order_relaxed);
  if (!peer_) return finish();
  begin(division_.count + 1);
  if (std::exchange(division_sent_, true)) return end_step();
  send(division_tag, Buffer::of_value(division_));
}

void PartitionedSend::describe(progress::WaitReasons& reasons) const {
  const auto unready = std::ranges::find_if(ready_, [](const std::atomic<bool>& flag) { return !flag; });
  if (unready != ready_.end()) return reasons.add(base::format("MPI_Pready on partition {}", unready - ready_.begin()));
  reasons.add_send(communicator_of(*this)->summarize(peer_->process(), envelope_.tag, reasons.detail()),
                   partitions_.whole.size());
}

void PartitionedSend::ready(int first, int last) {
  require_partition(first);
  require_partition(last);
  if (first > last) fail(ErrorClass::arg, "partition_low is {}, which is above partition_high, {}", first, last);
  std::vector<int> partitions(last - first + 1);
  std::iota(partitions.begin(), partitions.end(), first);
  ready(partitions);
}

void PartitionedSend::ready(std::span<const int> partitions) {
  if (!active()) fail(ErrorClass::request, "the request is not active. Call MPI_Start first");
  for (const int partition : partitions) require_partition(partition);
  for (std::size_t index = 0; index < partitions.size(); ++index) {
    if (!ready_[partitions[index]].exchange(true)) continue;
    for (const int partition : partitions.first(index)) ready_[partition] = false;
    fail(ErrorClass::arg, "partition {} has been marked ready already", partitions[index]);
  }
  if (!peer_) return;

  const Count length = partitions_.elements_in_each();
  bool all_left = true;
  for (const int partition : partitions) {
    all_left &= send(first_partition_tag + partition, partitions_.whole.slice(partition * length, length));
  }
  // The user will not wait until the last partition is ready, and a queued partition needs progress here to leave.
  if (!all_left) progress::advance(progress::Effort::thorough);
}

void PartitionedSend::completed(const Outcome& outcome) {
  if (outcome.error) note_failure(*outcome.error);
  end_step();
}

/// Starts one step. Returns true if the data left at once.
bool PartitionedSend::send(int tag, const Buffer& data) {
  const HeaderFlags flags(tag == division_tag ? TrafficClass::internal : TrafficClass::point_to_point);
  const Envelope envelope{envelope_.context, flags, envelope_.source, tag};
  bool queued = false;
  post_send(*peer_, envelope, data, SendMode::standard, [&] {
    queued = true;
    auto transfer = base::make<Send>(nullptr, peer_, envelope, data);
    transfer->report_to(*this);
    return transfer;
  });
  if (!queued) end_step();
  return !queued;
}

PartitionedReceive::PartitionedReceive(PointToPointComm& comm, const Partitions& buffer, int source, int tag)
    : Partitioned(comm, buffer, context_of_next_pair(comm, Side::receiving, source, tag)), source_(source), tag_(tag) {
  const auto lock = matcher_->lock();
  matcher_->set_senders(&comm.peer_group());
}

void PartitionedReceive::start() {
  if (source_ == no_process) {
    outcome_.status.source = no_process;
    return finish();
  }
  if (division_known_) return receive_pieces();
  retain();  // `resume` gives this reference up.
  receive(division_tag, Buffer::of_value(division_));
}

void PartitionedReceive::describe(progress::WaitReasons& reasons) const {
  reasons.add_receive(communicator_of(*this)->summarize(MatchKey{source_, tag_}, reasons.detail()));
}

void PartitionedReceive::completed(const Outcome& outcome) {
  if (outcome.status.tag == division_tag) {
    if (outcome.error) division_fault_ = *outcome.error;
    return schedule();
  }
  const int piece = outcome.status.tag - first_partition_tag;
  if (outcome.error && is_failure(*outcome.error)) {
    note_failure(*outcome.error);
  } else if (staging_) {
    unpack_piece(piece, outcome.status.size);
  }
  piece_arrived_[piece].store(true, std::memory_order_release);
  end_step();
}

void PartitionedReceive::unpack_piece(int piece, Bytes size) try {
  const Bytes offset = offset_of(piece);
  datatype::unpack(std::span(staging_.get() + offset, size), partitions_.whole, offset);
} catch (const gpu::Error& error) {
  note_failure(error);
}

/// Runs once the division has arrived.
void PartitionedReceive::resume() {
  const auto self = Ref<Request>::adopt(this);
  if (const std::optional<base::Error> fault = std::exchange(division_fault_, std::nullopt)) {
    begin(1);
    note_failure(*fault);
    return end_step();
  }
  const Buffer& whole = partitions_.whole;
  piece_arrived_ = std::vector<std::atomic<bool>>(division_.count);
  if (whole.size() > 0 && !whole.contiguous() && division_.size_of_each % whole.type->size() != 0) {
    staging_ = std::make_unique_for_overwrite<std::byte[]>(whole.size());
  }
  division_known_ = true;
  receive_pieces();
}

void PartitionedReceive::receive(int tag, const Buffer& buffer) {
  const auto transfer = base::make<Receive>(nullptr, *matcher_, MatchKey{source_, tag}, buffer);
  transfer->report_to(*this);
  transfer->start();
}

void PartitionedReceive::receive_pieces() {
  const Bytes sent = division_.count * division_.size_of_each;
  outcome_.status = {.source = source_, .tag = tag_, .size = offset_of(division_.count)};
  if (sent > outcome_.status.size) {
    outcome_.error = std::make_unique<base::Error>(
        ErrorClass::truncate,
        base::format("the partitions from rank {} (tag {}) have {} bytes, but the buffer holds {}", source_, tag_,
                     base::grouped(sent), base::grouped(outcome_.status.size)));
  }
  for (std::atomic<bool>& flag : piece_arrived_) flag.store(false, std::memory_order_relaxed);
  begin(division_.count + 1);
  for (int piece = 0; piece < division_.count; ++piece) receive(first_partition_tag + piece, buffer_for(piece));
  end_step();
}

/// The offset is in the packed form, and is clamped to its end.
Bytes PartitionedReceive::offset_of(std::int64_t piece) const {
  return std::min(piece * division_.size_of_each, partitions_.whole.size());
}

Buffer PartitionedReceive::buffer_for(std::int64_t piece) const {
  const Buffer& whole = partitions_.whole;
  const Bytes offset = offset_of(piece);
  const Bytes size = offset_of(piece + 1) - offset;
  if (size == 0) return {};
  if (staging_) return Buffer::of_bytes(staging_.get() + offset, size);
  if (whole.contiguous()) return whole.part(offset, size);
  return whole.slice(offset / whole.type->size(), size / whole.type->size());
}

bool PartitionedReceive::arrived(int partition) {
  require_partition(partition);
  if (!has(partition)) {
    const auto describer = [this](progress::WaitReasons& reasons) { describe(reasons); };
    if (!progress::poll_for([&] { return has(partition); }, describer)) return false;
  }
  throw_if_failed();
  return true;
}

bool PartitionedReceive::has(int partition) const {
  // Reading the pieces' flags is what makes the data visible to this thread, so they are read even after a wait.
  if (!division_known_) return !active() || complete();
  // Empty partitions still arrive: each one when the corresponding share of the sender's partitions has.
  const bool empty = division_.size_of_each == 0;
  const Bytes own = empty ? division_.count : partitions_.size_of_each();
  const Bytes theirs = empty ? partitions_.count : division_.size_of_each;
  for (std::int64_t piece = partition * own / theirs; piece < division_.count && piece * theirs < (partition + 1) * own;
       ++piece) {
    if (!piece_arrived_[piece].load(std::memory_order_acquire)) return false;
  }
  return true;
}

}  // namespace starling::pt2pt
