#include "io/collective_transfer.hpp"

#include <algorithm>
#include <vector>

#include "coll/algorithms/collectives.hpp"
#include "io/two_phase.hpp"

namespace starling::io {
namespace {

/// The mean run length in bytes from which a system call per run costs less than sending the data to an aggregator.
constexpr Bytes shortest_independent_run = 32 * 1024;

/// How many bytes at the start of a transfer are sampled to estimate its mean run length, unless a stripe is longer.
constexpr Bytes sample_size = 1 << 20;

/// Returns the offsets within which this rank would gain from merging its runs with other ranks'. The result is empty
/// if its runs are long enough to be transferred independently.
ByteRange range_to_merge(const FileTransfer& transfer, const FileLayout& layout, bool several_hosts) {
  const ByteRange all = transfer.positions;
  if (all.size() == 0 || !transfer.view->ascending(all)) return {};
  const ByteRange bounds = transfer.view->bounds(all);
  // Hosts that write to one stripe contend for its lock, even if their bytes do not interleave.
  const Bytes stripe =
      several_hosts && transfer.direction == Direction::write ? striping_within(layout, bounds).unit : 0;
  const ByteRange sample{all.start, std::min(all.end, all.start + std::max(sample_size, stripe))};
  const Count runs = transfer.view->runs_in(sample);
  if (stripe == 0) return runs > 1 && sample.size() / runs < shortest_independent_run ? bounds : ByteRange{};
  if (sample.size() / runs >= stripe) return {};
  return {bounds.start / stripe * stripe, ((bounds.end - 1) / stripe + 1) * stripe};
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

}  // namespace

coll::Coroutine transfer_collectively(coll::Exchange& exchange, const File& file, const File::AccessSettings& settings,
                                      const FileTransfer& transfer, ErrorAgreement& agreement, Bytes& moved) {
  Storage& storage = file.storage();
  const Hints& hints = settings.hints;
  const Aggregators& aggregators = *settings.aggregators;
  std::vector<ByteRange> ranges(exchange.size());
  // Atomic mode rules out two-phase I/O: aggregators would split a transfer into parts, and another transfer could come
  // between them.
  if (hints.collective_buffering && !settings.atomic && exchange.size() > 1) {
    ranges[exchange.rank()] = range_to_merge(transfer, file.layout(), aggregators.on_several_hosts());
  }
  const bool eligible = ranges[exchange.rank()].size() > 0;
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
    const Striping striping = striping_within(file.layout(), bounds);
    const FileDomains domains(bounds, striping, hints.window_size,
                              aggregators.limit(hints.most_aggregators, striping.factor));
    const std::vector<int> ranks = aggregators.choose(domains.aggregators());
    co_await transfer_in_two_phases(exchange, storage, two_phase_transfer, domains, ranks, agreement);
    moved = two_phase_transfer.positions.size();
  }
  if (!participates) agreement.attempt([&] { moved = transfer_independently(storage, transfer, settings.atomic); });
}

}  // namespace starling::io
