#include "rma/withdrawal.hpp"

#include "base/error.hpp"
#include "datatype/scratch.hpp"
#include "job/failures.hpp"
#include "rma/iovecs.hpp"

namespace starling::rma {
namespace {

using transport::shm::CopyBatch;

/// Adds a copy between the request's bytes of the target and their packed form.
void add_copies(CopyBatch& batch, const WorkRequest& request, std::byte* packed) {
  StridedIovec storage{};
  for_each_run(request.iovecs(storage), [&](Bytes offset, Bytes length) {
    batch.add(std::span(std::exchange(packed, packed + length), length), request.region->remote_base + offset);
  });
}

bool accumulate_at_origin(WorkRequest& request, transport::shm::PeerMemory& memory) {
  ScratchBuffer scratch(request.size);
  std::byte* packed = scratch.bytes().data();
  const Update update = request.update();
  StridedIovec storage{};
  const AccumulateLocks::Guard guard(request.region->control->accumulate_locks, span_of(request.iovecs(storage)));

  CopyBatch reads(memory, CopyBatch::Direction::read);
  add_copies(reads, request, packed);
  if (!reads.finish()) return false;
  if (update.apply_to_copy(request.piece(), packed) == 0) return true;

  CopyBatch writes(memory, CopyBatch::Direction::write);
  add_copies(writes, request, packed);
  if (writes.finish()) return true;
  if (writes.copied() == 0 || (job::tolerates_failures() && !memory.responds())) return false;
  fail(ErrorClass::rma_range, "the kernel let an accumulate write only part of its target's memory");
}

}  // namespace

QueuePosition execute_at_origin(WorkBuffer buffer, QueuePosition start, QueuePosition end,
                                transport::shm::PeerMemory& memory) {
  while (start != end) {
    const Opcode opcode = buffer.at(start).opcode;
    QueuePosition next = start;
    if (opcode == Opcode::put || opcode == Opcode::get) {
      CopyBatch batch(memory, opcode == Opcode::put ? CopyBatch::Direction::write : CopyBatch::Direction::read);
      for (; next != end && buffer.at(next).opcode == opcode; next = buffer.after(next)) {
        WorkRequest& request = buffer.at(next);
        const std::size_t place = opcode == Opcode::put ? request.operand_start() : request.fetched_start();
        std::byte* cell = request.cell();
        add_copies(batch, request, cell ? cell : request.bytes() + place);
      }
      if (!batch.finish()) break;
    } else {
      if (opcode != Opcode::ping && !accumulate_at_origin(buffer.at(start), memory)) break;
      next = buffer.after(start);
    }
    start = next;
  }
  return start;
}

}  // namespace starling::rma
