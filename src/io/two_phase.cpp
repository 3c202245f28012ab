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

constexpr Count never = std::numeric_limits<Count>::max();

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
  /// The view positions in the aggregator's file domain that later rounds will move. The next are at the back.
  std::vector<ByteRange> rest;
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
                 std::span<const int> aggregators, ErrorAgreement& agreement)
      : exchange_(exchange),
        storage_(storage),
        transfer_(transfer),
        view_(*transfer.view),
        domains_(domains),
        aggregators_(aggregators),
        agreement_(agreement),
        window_(domains.window_size()) {}

  coll::Coroutine run() {
    divide_among_aggregators();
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
  [[nodiscard]] Count next_round_of(const OwnRequest& request) const {
    return request.rest.empty() ? never : domains_.round_of(view_.offset_of(request.rest.back().start));
  }

  /// Makes a request for each aggregator in whose file domain this rank has data.
  void divide_among_aggregators() {
    std::vector<std::vector<ByteRange>> shares(aggregators_.size());
    for (ByteRange rest = transfer_.positions; rest.size() > 0;) {
      const Bytes offset = view_.offset_of(rest.start);
      const ByteRange share = view_.prefix_before(domains_.end_of_extent(offset), rest);
      shares[domains_.aggregator_of(offset)].push_back(share);
      rest.start = share.end;
    }
    for (std::size_t index = 0; index < shares.size(); ++index) {
      if (shares[index].empty()) continue;
      OwnRequest& request = own_requests_.emplace_back();
      request.peer = aggregators_[index];
      request.rest = std::move(shares[index]);
      std::ranges::reverse(request.rest);
      request.header.next_round = next_round_of(request);
    }
  }

  /// Tells each aggregator the first round in which this rank has data for it.
  coll::Coroutine exchange_first_rounds() {
    std::vector<Count> sent_rounds(exchange_.size(), never);
    std::vector<Count> received_rounds(exchange_.size());
    for (const OwnRequest& request : own_requests_) sent_rounds[request.peer] = request.header.next_round;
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
    ByteRange& share = request.rest.back();
    request.part = view_.prefix_before(domains_.end_of_window(view_.offset_of(share.start)), share);
    share.start = request.part.end;
    if (share.size() == 0) request.rest.pop_back();
    request.runs.clear();
    view_.walk(request.part, [&](const StridedRuns& runs) {
      request.runs.push_back(runs);
      return true;
    });
    request.header = {std::ssize(request.runs), next_round_of(request)};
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
  std::span<const int> aggregators_;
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

coll::Coroutine transfer_in_two_phases(coll::Exchange& exchange, Storage& storage, const FileTransfer& transfer,
                                       const FileDomains& domains, std::span<const int> aggregators,
                                       ErrorAgreement& agreement) {
  TwoPhaseRounds rounds(exchange, storage, transfer, domains, aggregators, agreement);
  co_await rounds.run();
}

}  // namespace starling::io
