#include "storage.hpp"

#include <sys/mman.h>
#include <sys/shm.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <cstring>
#include <map>
#include <random>
#include <vector>

#include "device.hpp"
#include "range_allocator.hpp"

namespace stand_in {
namespace {

constexpr std::size_t segment_size = std::size_t{32} << 30;
constexpr std::size_t storage_alignment = 256;

/// Only this many bytes of an allocation are filled with garbage, so that a huge one costs little until it is used.
constexpr std::size_t most_garbage = std::size_t{8} << 20;

/// The pages of a smaller allocation are kept when it is freed, which saves the next one its page faults.
constexpr std::size_t least_returned_to_system = std::size_t{128} << 20;

/// A slot counts the processes that have one allocation mapped. Its high bits are the allocation's serial number, until
/// the owner frees that.
constexpr int slot_count_bits = 16;
constexpr std::uint64_t slot_count_mask = (1 << slot_count_bits) - 1;

struct SegmentHeader {
  std::uint64_t process;
  std::array<std::atomic<std::uint64_t>, 1 << 20> slots;
};

SegmentHeader* attach_segment(int segment) {
  void* address = ::shmat(segment, nullptr, 0);
  if (reinterpret_cast<std::intptr_t>(address) == -1) return nullptr;
  ::madvise(address, segment_size, MADV_DONTDUMP);
  return static_cast<SegmentHeader*>(address);
}

std::byte* bytes_at(SegmentHeader* header, std::uint64_t offset) {
  return reinterpret_cast<std::byte*>(header) + offset;
}

void fill_with_garbage(std::byte* bytes, std::size_t size) {
  std::memset(bytes, static_cast<int>(0x81 + last_serial_number() % 0x7d), std::min(size, most_garbage));
}

class Segment {
 public:
  Segment() : number_(::shmget(IPC_PRIVATE, segment_size, SHM_NORESERVE | 0600)) {
    if (number_ >= 0) header_ = attach_segment(number_);
    const int error = errno;
    ::shmctl(number_, IPC_RMID, nullptr);
    if (!header_) misuse("there is no System V shared memory for the GPUs: %s", std::strerror(error));
    std::random_device random;
    header_->process = std::uint64_t{random()} << 32 | random();
  }

  [[nodiscard]] std::uint64_t process() const { return header_->process; }

  std::size_t in_use(int gpu) {
    std::erase_if(freed_but_mapped_, [this](const SharedStorage& block) { return try_reclaim(block); });
    return in_use_[gpu + 1];
  }

  SharedStorage allocate(int gpu, std::size_t size) {
    require(size <= memory_of_a_gpu() - in_use(gpu), Result::out_of_memory);
    const std::uint64_t offset = offsets_.take(round_up(size, storage_alignment), storage_alignment);
    const auto slot = static_cast<std::uint32_t>(slots_.take(1, 1));
    const SharedStorage block{process(), next_serial_number(), offset, size, slot, number_, gpu};
    header_->slots[slot] = block.serial_number << slot_count_bits;
    in_use_[gpu + 1] += size;
    fill_with_garbage(bytes_of(block), size);
    return block;
  }

  void free(const SharedStorage& block) {
    header_->slots[block.slot] &= slot_count_mask;
    if (!try_reclaim(block)) freed_but_mapped_.push_back(block);
  }

  [[nodiscard]] std::byte* bytes_of(const SharedStorage& block) const { return bytes_at(header_, block.offset); }

 private:
  bool try_reclaim(const SharedStorage& block) {
    if (header_->slots[block.slot] != 0) return false;
    if (block.size >= least_returned_to_system) {
      const std::uint64_t page = ::getpagesize();
      const std::uint64_t start = round_up(block.offset, page);
      ::madvise(bytes_at(header_, start), (block.offset + block.size - start) / page * page, MADV_REMOVE);
    }
    offsets_.give_back(block.offset, round_up(block.size, storage_alignment));
    slots_.give_back(block.slot, 1);
    in_use_[block.gpu + 1] -= block.size;
    return true;
  }

  int number_;
  SegmentHeader* header_ = nullptr;
  RangeAllocator offsets_{sizeof(SegmentHeader), segment_size};
  RangeAllocator slots_{0, std::tuple_size_v<decltype(SegmentHeader::slots)>};
  std::array<std::size_t, most_gpus + 1> in_use_{};  ///< The host comes first.
  std::vector<SharedStorage> freed_but_mapped_;
};

struct SegmentDeleter {
  SharedStorage block;
  void operator()(std::byte* /*bytes*/) const { the<Segment>().free(block); }
};

/// Another process's segment is attached once, for as long as any of its memory is mapped.
std::shared_ptr<SegmentHeader> segment_of(const SharedStorage& shared) {
  auto& known = the<std::map<std::uint64_t, std::weak_ptr<SegmentHeader>>>()[shared.process];
  if (!known.expired()) return known.lock();
  shmid_ds status{};
  require(::shmctl(shared.segment, IPC_STAT, &status) == 0 && status.shm_segsz == segment_size, Result::invalid_handle);
  SegmentHeader* attached = attach_segment(shared.segment);
  require(attached != nullptr, Result::map_failed);
  std::shared_ptr<SegmentHeader> header(attached, ::shmdt);
  require(header->process == shared.process, Result::invalid_handle);
  known = header;
  return header;
}

}  // namespace

Storage device_storage(int gpu, std::size_t size) {
  const SharedStorage block = the<Segment>().allocate(gpu, size);
  return {the<Segment>().bytes_of(block), SegmentDeleter{block}};
}

Storage host_storage(std::size_t size) {
  void* memory = ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  require(memory != MAP_FAILED, Result::out_of_memory);
  fill_with_garbage(static_cast<std::byte*>(memory), size);
  return {static_cast<std::byte*>(memory), [size](std::byte* bytes) { ::munmap(bytes, size); }};
}

std::size_t storage_in_use(int gpu) { return the<Segment>().in_use(gpu); }

SharedStorage share(const Storage& storage) { return std::get_deleter<SegmentDeleter>(storage)->block; }

Storage import_storage(const SharedStorage& shared) {
  require(shared.process != the<Segment>().process(), Result::invalid_context);
  const std::shared_ptr<SegmentHeader> header = segment_of(shared);
  require(shared.slot < header->slots.size(), Result::invalid_handle);
  std::atomic<std::uint64_t>& slot = header->slots[shared.slot];
  std::uint64_t word = slot;
  do {
    require(word >> slot_count_bits == shared.serial_number, Result::invalid_handle);
  } while (!slot.compare_exchange_weak(word, word + 1));
  return {bytes_at(header.get(), shared.offset), [header, &slot](std::byte* /*bytes*/) { --slot; }};
}

}  // namespace stand_in
