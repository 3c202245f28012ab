#include "io/two_phase.hpp"

#include <algorithm>
#include <limits>
#include <vector>

#include "coll/algorithms/collectives.hpp"
#include "datatype/description.hpp"
#include "datatype/scratch.hpp"
#include "datatype/shape_builder.hpp"
#include "io/coverage.hpp"

namespace starling::io {
namespace {

/// The mean run length in bytes from which a system call per run costs less than sending the data to an aggregator.
constexpr Bytes shortest_independent_run = 32 * 1024;

/// How many bytes at the start of a transfer are sampled to estimate its mean run length.
constexpr Bytes sample_size = 1 << 20;

constexpr Count never = std::numeric_limits<Count>::max();

bool has_short_runs(const FileTransfer& transfer) {
  const ByteRange all = transfer.positions;
  if (all.size() == 0 || !transfer.view->ascending(all)) return false;
  const ByteRange sample{all.start, std::min(all.end, all.start + sample_size)};
  const Count runs = transfer.view->runs_in(sample);
  return runs > 1 && sample.size() / runs < shortest_independent_run;
}

/// Returns the smallest range that contains all the ranges, if any two of them overlap. Otherwise no rank can fill
/// another's holes, and the result is empty.
ByteRange interleaved_bounds(std::vector<ByteRange> ranges) {
  std::erase_if(ranges, [](ByteRange range) { return range.size() == 0; });
  std::sort(ranges.begin(), ranges.end(), [](ByteRange left, ByteRange right) { return left.start < right.start; });
  bool interleaved = false;
  Bytes end = 0;
  for (const ByteRange range : ranges) {
    interleaved |= range.start < end;
    end = std::max(end, range.end);
  }
  return interleaved ? ByteRange{ranges.front().start, end} : ByteRange{};
}

/// Maps each file offset to its aggregator and its round. Windows start at multiples of their size, as a file system's
/// blocks do.
class FileDomains {
 public:
  FileDomains(ByteRange bounds, const Hints& hints, int ranks)
      : window_size_(hints.window_size), first_window_(bounds.start / window_size_), ranks_(ranks) {
    const Count windows = (bounds.end - 1) / window_size_ + 1 - first_window_;
    rounds_ = (windows - 1) / std::min(ranks, hints.most_aggregators) + 1;
    aggregators_ = (windows - 1) / rounds_ + 1;
  }

  [[nodiscard]] Bytes window_size() const { return window_size_; }
  [[nodiscard]] Count round_of(Bytes offset) const { return window_of(offset) % rounds_; }

  /// Aggregators are spread evenly over the ranks, and so over the hosts.
  [[nodiscard]] int aggregator_of(Bytes offset) const {
    return static_cast<int>(window_of(offset) / rounds_ * ranks_ / aggregators_);
  }

  [[nodiscard]] Bytes end_of_window(Bytes offset) const { return (offset / window_size_ + 1) * window_size_; }
  [[nodiscard]] Bytes end_of_domain(Bytes offset) const {
    return end_of_window(offset) + (rounds_ - 1 - round_of(offset)) * window_size_;
  }

 private:
  [[nodiscard]] Count window_of(Bytes offset) const { return offset / window_size_ - first_window_; }

  Bytes window_size_;
  Count first_window_;
  int ranks_;
  Count rounds_;
  Count aggregators_;
};

/// The data that one rank exchanges with one aggregator. Both sides keep a copy of this description.
struct AggregationRequest {
  struct RoundHeader {
    Count entries = 0;  ///< The length of `runs`.
    Count next_round = never;
  };

  [[nodiscard]] Buffer runs_buffer() const {
    return Buffer::of_bytes(runs.data(), header.entries * Bytes{sizeof(StridedRuns)});
  }

  int peer = 0;
  RoundHeader header;
  std::vector<StridedRuns> runs;
  Buffer data;
};

/// This rank's request to one aggregator.
struct OwnRequest : AggregationRequest {
  ByteRange rest;  ///< The view positions in the aggregator's file domain that later rounds will move.
  ByteRange part;  ///< The view positions that this round moves.
};

/// One rank's request to this rank, which is its aggregator.
struct PeerRequest : AggregationRequest {
  Ref<const Datatype> type;
};

template <typename T>
Count first_round_of(const std::vector<T>& requests) {
  Count round = never;
  for (const T& request : requests) round = std::min(round, request.header.next_round);
  return round;
}

template <typename T>
std::vector<T*> due_in(Count round, std::vector<T>& requests) {
  std::vector<T*> due;
  for (T& request : requests) {
    if (request.header.next_round == round) due.push_back(&request);
  }
  return due;
}

/// Builds a datatype whose displacements are the runs' file offsets.
Ref<const Datatype> type_of(const std::vector<StridedRuns>& all) {
  const Datatype& byte = datatype::byte_type();
  datatype::DatatypeBuilder new_type(datatype::Combiner::hindexed, datatype::CountForm::large_count);
  datatype::ShapeBuilder builder(new_type.lists());
  for (const auto& [offset, size, count, stride] : all) {
    builder.append(repeated(byte.shape(), 0, size, 1, new_type.lists()), offset, count, stride);
  }
  const datatype::Shape shape = std::move(builder).finish();
  return std::move(new_type).finish(shape, byte);
}

/// Runs the rounds on one rank, which acts both as an owner of data and as an aggregator.
class TwoPhaseRounds {
 public:
  TwoPhaseRounds(coll::Exchange& exchange, Storage& storage, const FileTransfer& transfer, const FileDomains& domains,
                 ErrorAgreement& agreement)
      : exchange_(exchange),
        storage_(storage),
        transfer_(transfer),
        view_(*transfer.view),
        domains_(domains),
        agreement_(agreement),
        window_(domains.window_size()) {}

  coll::Coroutine run() {
    co_await exchange_first_rounds();
    for (Count round = 0; (round = std::min(first_round_of(own_requests_), first_round_of(peer_requests_))) != never;) {
      due_own_requests_ = due_in(round, own_requests_);
      due_peer_requests_ = due_in(round, peer_requests_);
      for (OwnRequest* request : due_own_requests_) take_next_part(*request);
      lay_out_memory();
      if (transfer_.direction == Direction::write && is_staged()) pack_or_withdraw();
      co_await exchange_run_lists();
      lay_out_window();
      if (transfer_.direction == Direction::write) {
        co_await write();
      } else {
        co_await read();
      }
    }
  }

 private:
  [[nodiscard]] Count round_for(ByteRange positions) const {
    return positions.size() == 0 ? never : domains_.round_of(view_.offset_of(positions.start));
  }

  /// Tells each aggregator the first round in which this rank has data for it.
  coll::Coroutine exchange_first_rounds() {
    std::vector<Count> sent_rounds(exchange_.size(), never);
    std::vector<Count> received_rounds(exchange_.size());
    for (ByteRange rest = transfer_.positions; rest.size() > 0; rest.start = own_requests_.back().rest.end) {
      const Bytes offset = view_.offset_of(rest.start);
      OwnRequest& request = own_requests_.emplace_back();
      request.peer = domains_.aggregator_of(offset);
      request.rest = view_.prefix_before(domains_.end_of_domain(offset), rest);
      sent_rounds[request.peer] = request.header.next_round = domains_.round_of(offset);
    }
    const coll::OrInPlace<coll::Blocks> data(std::in_place, Buffer::of_value(sent_rounds[0]));
    const coll::Blocks receive_buffer(Buffer::of_value(received_rounds[0]));
    co_await coll::alltoall(exchange_, data, receive_buffer);
    for (int rank = 0; rank < exchange_.size(); ++rank) {
      if (received_rounds[rank] == never) continue;
      PeerRequest& request = peer_requests_.emplace_back();
      request.peer = rank;
      request.header.next_round = received_rounds[rank];
    }
  }

  void take_next_part(OwnRequest& request) const {
    request.part = view_.prefix_before(domains_.end_of_window(view_.offset_of(request.rest.start)), request.rest);
    request.rest.start = request.part.end;
    request.runs.clear();
    view_.walk(request.part, [&](const StridedRuns& runs) {
      request.runs.push_back(runs);
      return true;
    });
    request.header = {std::ssize(request.runs), round_for(request.rest)};
  }

  coll::Coroutine exchange_run_lists() {
    for (const PeerRequest* request : due_peer_requests_) {
      exchange_.receive(request->peer, Buffer::of_value(request->header));
    }
    for (const OwnRequest* request : due_own_requests_)
      exchange_.send(request->peer, Buffer::of_value(request->header));
    co_await exchange_.step();
    const auto is_withdrawn = [](const AggregationRequest* request) { return request->header.entries == 0; };
    std::erase_if(due_own_requests_, is_withdrawn);
    std::erase_if(due_peer_requests_, is_withdrawn);
    for (PeerRequest* request : due_peer_requests_) {
      request->runs.resize(request->header.entries);
      exchange_.receive(request->peer, request->runs_buffer());
    }
    for (const OwnRequest* request : due_own_requests_) exchange_.send(request->peer, request->runs_buffer());
    co_await exchange_.step();
  }

  /// The window's buffer starts at the first byte that any rank has requested.
  void lay_out_window() {
    requested_ = {offset_limit, 0};
    for (PeerRequest* request : due_peer_requests_) {
      request->type = type_of(request->runs);
      const Bytes start = request->type->true_lower_bound();
      requested_ = {std::min(requested_.start, start), std::max(requested_.end, start + request->type->true_extent())};
    }
    for (PeerRequest* request : due_peer_requests_) {
      request->data = {reinterpret_cast<std::uintptr_t>(window_.bytes().data()) - requested_.start, 1,
                       request->type.get()};
    }
  }

  /// A message cannot carry only a part of a datatype, and the aggregator would stage a GPU's data anyway.
  [[nodiscard]] bool is_staged() const { return !transfer_.memory.addressable(); }

  void lay_out_memory() {
    const bool staged = is_staged();
    std::size_t total = 0;
    for (const OwnRequest* request : due_own_requests_) total += request->part.size();
    if (staged && staging_.size() < total) staging_.resize(total);
    Bytes used = 0;
    for (OwnRequest* request : due_own_requests_) {
      const std::byte* start = staged ? &staging_[used] : transfer_.memory.data() + memory_offset_of(*request);
      request->data = Buffer::of_bytes(start, request->part.size());
      used += request->part.size();
    }
  }

  [[nodiscard]] Bytes memory_offset_of(const OwnRequest& request) const {
    return request.part.start - transfer_.positions.start;
  }
  static coll::Span bytes_of(const OwnRequest& request) {
    return {request.data.data(), request.data.data() + request.data.size()};
  }

  template <typename Source, typename Target>
  void start_moving(const std::vector<Source*>& sources, const std::vector<Target*>& targets) {
    const Buffer* own_source = nullptr;
    const Buffer* own_target = nullptr;
    for (const AggregationRequest* target : targets) {
      if (target->peer == exchange_.rank()) {
        own_target = &target->data;
      } else {
        exchange_.receive(target->peer, target->data);
      }
    }
    for (const AggregationRequest* source : sources) {
      if (source->peer == exchange_.rank()) {
        own_source = &source->data;
      } else {
        exchange_.send(source->peer, source->data);
      }
    }
    if (own_source && own_target) datatype::copy(*own_source, *own_target);
  }

  void pack_or_withdraw() {
    agreement_.attempt([&] {
      for (const OwnRequest* request : due_own_requests_) {
        datatype::pack(transfer_.memory, memory_offset_of(*request), bytes_of(*request));
      }
    });
    if (!agreement_.failed()) return;
    for (OwnRequest* request : due_own_requests_) request->header = {};
  }

  coll::Coroutine write() {
    start_moving(due_own_requests_, due_peer_requests_);
    co_await exchange_.step();
    if (!due_peer_requests_.empty()) agreement_.attempt([&] { write_window(); });
  }

  void write_window() {
    coverage_.reset(requested_);
    for (const PeerRequest* request : due_peer_requests_) {
      for (const StridedRuns& runs : request->runs) coverage_.add(runs);
    }
    for (ByteRange run = coverage_.covered_run_from(requested_.start); run.size() > 0;
         run = coverage_.covered_run_from(run.end)) {
      storage_.write(run.start, window_.bytes().subspan(run.start - requested_.start, run.size()));
    }
  }

  coll::Coroutine read() {
    if (!due_peer_requests_.empty()) read_window();
    start_moving(due_peer_requests_, due_own_requests_);
    co_await exchange_.step();
    if (!is_staged()) co_return;
    agreement_.attempt([&] {
      for (const OwnRequest* request : due_own_requests_) {
        datatype::unpack(bytes_of(*request), transfer_.memory, memory_offset_of(*request));
      }
    });
  }

  /// No rank requests more than the file holds, so the read is short only if it fails or the file has since shrunk.
  void read_window() {
    const coll::Span buffer = window_.bytes().first(requested_.size());
    Bytes size = 0;
    agreement_.attempt([&] { size = storage_.read(requested_.start, buffer); });
    std::fill(buffer.begin() + size, buffer.end(), std::byte{0});
  }

  coll::Exchange& exchange_;
  Storage& storage_;
  const FileTransfer& transfer_;
  const FileView& view_;
  const FileDomains& domains_;
  ErrorAgreement& agreement_;

  std::vector<OwnRequest> own_requests_;
  std::vector<OwnRequest*> due_own_requests_;
  std::vector<std::byte> staging_;

  std::vector<PeerRequest> peer_requests_;
  std::vector<PeerRequest*> due_peer_requests_;
  ByteRange requested_;  ///< This round's file offsets, from the first requested byte to the last.
  ScratchBuffer window_;
  Coverage coverage_;
};

}  // namespace

coll::Coroutine transfer_collectively(coll::Exchange& exchange, Storage& storage, const FileTransfer& transfer,
                                      const Hints& hints, bool atomic, ErrorAgreement& agreement, Bytes& moved) {
  // Atomic mode rules out two-phase I/O: aggregators would split a transfer into parts, and another transfer could come
  // between them.
  const bool eligible = hints.collective_buffering && !atomic && exchange.size() > 1 && has_short_runs(transfer);
  std::vector<ByteRange> ranges(exchange.size());
  if (eligible) ranges[exchange.rank()] = transfer.view->bounds(transfer.positions);
  const coll::OrInPlace<Buffer> in_place;
  const coll::Blocks receive_buffer(Buffer::of_value(ranges[0]));
  co_await coll::allgather(exchange, in_place, receive_buffer);

  const ByteRange bounds = interleaved_bounds(std::move(ranges));
  const bool participates = eligible && bounds.size() > 0;
  if (bounds.size() > 0) {
    FileTransfer two_phase_transfer = transfer;
    if (!participates) two_phase_transfer.positions = {};
    if (participates && transfer.direction == Direction::read) {
      agreement.attempt(
          [&] { two_phase_transfer.positions = transfer.view->prefix_before(storage.size(), transfer.positions); });
    }
    const FileDomains domains(bounds, hints, exchange.size());
    TwoPhaseRounds rounds(exchange, storage, two_phase_transfer, domains, agreement);
    co_await rounds.run();
    moved = two_phase_transfer.positions.size();
  }
  if (!participates) agreement.attempt([&] { moved = transfer_independently(storage, transfer, atomic); });
}

}  // namespace starling::io
