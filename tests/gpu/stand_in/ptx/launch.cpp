#include "ptx/launch.hpp"

#include <algorithm>

namespace stand_in::ptx {

void run(const Launch& launch) {
  Warp warp(launch);
  // A GPU promises no order of blocks, so they run in the one that a faulty kernel is least likely to expect.
  for (unsigned block = launch.blocks; block-- > 0;) {
    for (unsigned thread = 0; thread < launch.threads_per_block; thread += warp_size) warp.run(block, thread);
  }
}

Warp::Warp(const Launch& launch) : launch_(launch), code_(launch.program->instructions), windows_(code_.size()) {
  registers_.reserve(launch.program->initial_registers.size() * warp_size);
  for (const std::uint64_t value : launch.program->initial_registers)
    registers_.insert(registers_.end(), warp_size, value);
  std::fill_n(values(block_size), warp_size, launch.threads_per_block);
}

void Warp::run(unsigned block, unsigned first_thread) {
  lane_count_ = std::min<std::size_t>(warp_size, launch_.threads_per_block - first_thread);
  std::fill_n(values(block_index), warp_size, block);
  for (std::size_t lane = 0; lane < warp_size; ++lane) {
    values(thread_index)[lane] = first_thread + lane;
    active_.numbers[lane] = static_cast<std::uint16_t>(lane);
  }
  active_.count = lane_count_;
  next_ = 0;
  earliest_parked_ = code_.size();

  while (next_ < code_.size()) {
    const Instruction& instruction = code_[next_++];
    const Lanes& lanes = guarded(instruction);
    if (lanes.count > 0 && instruction.execute) {
      instruction.execute(instruction, *this, lanes);
    } else if (lanes.count == active_.count) {
      next_ = instruction.offset;
    } else if (lanes.count > 0) {
      park(active_, next_);
      park(lanes, instruction.offset);
      resume_earliest();
    }
    if (next_ >= earliest_parked_ && earliest_parked_ < code_.size()) {
      park(active_, next_);
      resume_earliest();
    }
  }
}

const Lanes& Warp::guarded(const Instruction& instruction) {
  if (instruction.guard == no_register) return active_;
  const std::uint64_t* guard = values(instruction.guard);
  std::size_t count = 0;
  active_.for_each([&](std::size_t lane) { count += guard[lane]; });
  if (!instruction.guard_value) count = active_.count - count;
  if (count == active_.count) return active_;
  selected_.count = count;
  if (count == 0) return selected_;
  std::size_t place = 0;
  active_.for_each([&](std::size_t lane) {
    selected_.numbers[place] = static_cast<std::uint16_t>(lane);
    place += (guard[lane] != 0) == instruction.guard_value;
  });
  return selected_;
}

void Warp::park(const Lanes& lanes, std::size_t next) {
  lanes.for_each([&](std::size_t lane) { parked_at_[lane] = static_cast<std::uint32_t>(next); });
}

void Warp::resume_earliest() {
  auto first = static_cast<std::uint32_t>(code_.size());
  std::uint32_t second = first;
  for (std::size_t lane = 0; lane < lane_count_; ++lane) first = std::min(first, parked_at_[lane]);
  std::size_t count = 0;
  for (std::size_t lane = 0; lane < lane_count_; ++lane) {
    active_.numbers[count] = static_cast<std::uint16_t>(lane);
    count += parked_at_[lane] == first;
    second = std::min(second, parked_at_[lane] == first ? second : parked_at_[lane]);
  }
  active_.count = count;
  next_ = first;
  earliest_parked_ = second;
}

Window Warp::checked_window(const Instruction& instruction, Range range, Access access) const {
  const Allocation* memory = address_space().holding(range.start);
  const char* fault = range.start % range.size != 0               ? "is misaligned"
                      : !memory                                   ? "is in pageable or unallocated memory"
                      : memory->id > launch_.newest_buffer_id     ? "is in memory that was freed after the launch"
                      : !memory->range.contains(range)            ? "goes past the end of its allocation"
                      : !memory->allows(*launch_.context, access) ? "is in memory that its context has no access to"
                                                                  : nullptr;
  if (fault) {
    misuse("in line %d of the kernel %s, a %s of %zu bytes at %#llx %s", instruction.line,
           launch_.program->name.c_str(), access == Access::read ? "load" : "store", range.size, range.start, fault);
  }
  return {memory->range, memory->storage.get()};
}

}  // namespace stand_in::ptx
