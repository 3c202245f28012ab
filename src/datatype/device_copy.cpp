#include "datatype/device_copy.hpp"

#include <bit>

#include "datatype/cursor.hpp"
#include "datatype/device_layout.hpp"

namespace starling::datatype {
namespace {

/// This is slow, and only for a driver that has no kernels.
void start_copy_of_each_run(gpu::Stream& stream, Cursor& from, Cursor& to, Bytes size) {
  while (size > 0) {
    const Batch sources = from.next(size);
    size -= sources.size();
    sources.for_each_run([&](std::uintptr_t source, Bytes length) {
      while (length > 0) {
        to.next(length).for_each_run([&](std::uintptr_t target, Bytes part) {
          stream.start_copy(source, target, part);
          source += part;
          length -= part;
          return true;
        });
      }
      return true;
    });
  }
}

/// The stream's device must be able to reach both buffers.
void start_copy(gpu::StreamLease& lease, const Buffer& from, Bytes from_offset, const Buffer& to, Bytes to_offset,
                Bytes size) {
  if (from.contiguous() && to.contiguous()) {
    return lease.stream().start_copy(from.start() + from_offset, to.start() + to_offset, size);
  }
  const DeviceLayout::Operand source = DeviceLayout::operand_for(from, from_offset);
  const DeviceLayout::Operand target = DeviceLayout::operand_for(to, to_offset);
  const std::uint64_t bits = source.alignment_bits | target.alignment_bits | size | gpu::CopyKernel::widest_word;
  const int word_size = 1 << std::countr_zero(bits);
  try {
    lease.stream().start(gpu::CopyKernel{source.kernel_operand, target.kernel_operand, size / word_size, word_size});
  } catch (const gpu::NoKernels&) {
    Cursor sources(from, from_offset);
    Cursor targets(to, to_offset);
    start_copy_of_each_run(lease.stream(), sources, targets, size);
  }
}

}  // namespace

void copy_with_device(const Buffer& from, const Buffer& to, Bytes size) {
  if (from.device == to.device) {
    gpu::StreamLease lease(to.device->streams());
    start_copy(lease, from, 0, to, 0, size);
    return lease.wait();
  }
  std::optional<StagedWriter> writer;
  if (to.device) writer.emplace(to);
  if (from.device) {
    StagedReader reader(from, 0, size);
    for (Bytes offset = 0; offset < size;) {
      const std::span piece = reader.read(offset);
      writer ? writer->write(piece, offset) : unpack(piece, to, offset);
      offset += std::ssize(piece);
    }
  } else if (writer) {
    writer->write(0, size, [&](Bytes offset, std::span<std::byte> piece) { pack(from, offset, piece); });
  }
  if (writer) writer->finish();
}

std::span<const std::byte> StagedReader::read(Bytes offset) {
  const auto start_of = [this](Count piece) { return std::min(begin_ + piece * StagingBuffers::capacity, end_); };
  const Count piece = (offset - begin_) / StagingBuffers::capacity;
  for (; pieces_started_ <= piece + 1 && start_of(pieces_started_) < end_; ++pieces_started_) {
    const Bytes start = start_of(pieces_started_);
    const Bytes size = start_of(pieces_started_ + 1) - start;
    start_copy(staging_[pieces_started_], from_, start, staging_.bytes(pieces_started_, size), 0, size);
  }
  staging_[piece].wait();
  return staging_[piece].staging().subspan(offset - start_of(piece), start_of(piece + 1) - offset);
}

void StagedWriter::write(std::span<const std::byte> from, Bytes offset) {
  write(offset, std::ssize(from), [&](Bytes at, std::span<std::byte> piece) {
    copy_bytes(from.subspan(at - offset, piece.size()), piece.data());
  });
}

std::span<std::byte> StagedWriter::room_at(Bytes offset) {
  if (offset != piece_start_ + filled_) start_piece();
  if (filled_ == 0) {
    staging_[piece_].wait();
    piece_start_ = offset;
  }
  return staging_[piece_].staging().subspan(filled_);
}

void StagedWriter::start_piece() {
  if (filled_ == 0) return;
  start_copy(staging_[piece_], staging_.bytes(piece_, filled_), 0, to_, piece_start_, filled_);
  ++piece_;
  filled_ = 0;
}

void StagedWriter::finish() {
  start_piece();
  for (Count piece = std::max<Count>(piece_ - 2, 0); piece < piece_; ++piece) staging_[piece].wait();
}

}  // namespace starling::datatype
