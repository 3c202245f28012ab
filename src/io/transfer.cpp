#include "io/transfer.hpp"

#include <algorithm>
#include <memory>
#include <optional>

#include "coll/slice.hpp"

namespace starling::io {
namespace {

/// The size in bytes of the staging buffer for data that has gaps or is on a GPU. It makes a system call's overhead
/// negligible.
constexpr Bytes staging_size = 1 << 20;

/// The longest mean distance in bytes between runs at which reading the holes costs less than a system call per run.
constexpr Bytes longest_sieved_stride = 4096;

/// This is not a ScratchBuffer, because the I/O thread must not use the pool that those come from.
auto make_staging(Bytes needed) { return std::make_unique_for_overwrite<std::byte[]>(std::min(staging_size, needed)); }

/// Calls `move(offset, part)` for each contiguous run of the file, and stops once a call moves less than its whole
/// part.
Bytes move_runs(const FileView& view, Bytes position, coll::Span data, auto move) {
  Bytes done = 0;
  ByteRange run;
  const auto flush = [&] {
    const Bytes moved = move(run.start, data.subspan(done, run.size()));
    done += moved;
    return moved == run.size();
  };
  bool whole = true;
  view.walk({position, position + std::ssize(data)}, [&](const StridedRuns& runs) {
    for (Count index = 0; whole && index < runs.count; ++index) {
      const Bytes start = runs.offset + index * runs.stride;
      if (start != run.end) {
        whole = flush();
        run.start = start;
      }
      run.end = start + runs.size;
    }
    return whole;
  });
  if (whole) flush();
  return done;
}

Bytes write_packed(Storage& storage, const FileView& view, Bytes position, coll::Span data) {
  return move_runs(view, position, data, [&](Bytes offset, coll::Span part) {
    storage.write(offset, part);
    return std::ssize(part);
  });
}

Bytes read_runs(const Storage& storage, const FileView& view, Bytes position, coll::Span buffer) {
  return move_runs(view, position, buffer, [&](Bytes offset, coll::Span part) { return storage.read(offset, part); });
}

Bytes read_with_sieving(const Storage& storage, const FileView& view, ByteRange positions, std::byte* sieve,
                        coll::Span buffer) {
  const ByteRange bounds = view.bounds(positions);
  const Bytes end_of_data = bounds.start + storage.read(bounds.start, coll::Span(sieve, bounds.size()));
  const Bytes size = view.prefix_before(end_of_data, positions).size();
  const Buffer image = view.as_buffer_at(reinterpret_cast<std::uintptr_t>(sieve) - bounds.start, positions);
  datatype::pack(image, positions.start, buffer.first(size));
  return size;
}

Bytes read_packed(const Storage& storage, const FileView& view, Bytes position, coll::Span buffer) {
  const ByteRange all{position, position + std::ssize(buffer)};
  if (!view.ascending(all) || view.bounds(all).size() == all.size()) return read_runs(storage, view, position, buffer);

  const auto sieve = make_staging(view.bounds(all).size());
  for (ByteRange rest = all; rest.size() > 0;) {
    const ByteRange part = view.prefix_before(view.offset_of(rest.start) + staging_size, rest);
    const coll::Span target = buffer.subspan(part.start - position, part.size());
    const Bytes size = view.bounds(part).size() <= view.runs_in(part) * longest_sieved_stride
                           ? read_with_sieving(storage, view, part, sieve.get(), target)
                           : read_runs(storage, view, part.start, target);
    rest.start += size;
    if (size < part.size()) return rest.start - position;
  }
  return all.size();
}

}  // namespace

Bytes transfer_independently(Storage& storage, const FileTransfer& transfer, bool atomic) {
  const auto& [direction, view, positions, memory] = transfer;
  if (positions.size() == 0) return 0;
  std::optional<Storage::RangeLock> lock;
  if (atomic)
    lock.emplace(storage, direction, view->ascending(positions) ? view->bounds(positions) : ByteRange{0, offset_limit});

  const bool writing = direction == Direction::write;
  if (memory.addressable()) {
    const coll::Span data(memory.data(), positions.size());
    return writing ? write_packed(storage, *view, positions.start, data)
                   : read_packed(storage, *view, positions.start, data);
  }

  const auto staging = make_staging(positions.size());
  Bytes done = 0;
  while (done < positions.size()) {
    const coll::Span part(staging.get(), std::min(staging_size, positions.size() - done));
    if (writing) {
      datatype::pack(memory, done, part);
      done += write_packed(storage, *view, positions.start + done, part);
    } else {
      const Bytes size = read_packed(storage, *view, positions.start + done, part);
      datatype::unpack(part.first(size), memory, done);
      done += size;
      if (size < std::ssize(part)) break;
    }
  }
  return done;
}

}  // namespace starling::io
