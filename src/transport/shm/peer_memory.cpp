#include "transport/shm/peer_memory.hpp"

#include <sys/uio.h>
#include <valgrind/memcheck.h>

#include <atomic>

#include "datatype/copy_bytes.hpp"
#include "job/failures.hpp"

namespace starling::transport::shm {
namespace {

/// The kernel moves at most 2 GiB in a call.
template <auto Call>
bool copy_across(pid_t pid, const std::byte* local, std::uintptr_t remote, std::size_t size) {
  for (std::size_t done = 0; done < size;) {
    const iovec local_range{const_cast<std::byte*>(local + done), size - done};
    const iovec remote_range{reinterpret_cast<void*>(remote + done), size - done};
    const ssize_t moved = Call(pid, &local_range, 1, &remote_range, 1, 0);
    if (moved <= 0) return false;
    done += moved;
  }
  return true;
}

}  // namespace

bool PeerMemory::has_ended() const {
  std::atomic_thread_fence(std::memory_order_acquire);  // The data of a read is loaded before the notice is.
  return job::notice_count() > 0 && job::has_ended(process_);
}

bool PeerMemory::can_copy() {
  if (!can_copy_) can_copy_ = responds();
  return *can_copy_;
}

bool PeerMemory::responds() {
  // Seccomp and Yama can forbid the call, and in another pid namespace the number names some other process.
  std::uint64_t token = 0;
  return read(region_.token_address, std::as_writable_bytes(std::span(&token, 1))) && token == region_.token;
}

bool PeerMemory::read(std::uintptr_t from, std::span<std::byte> to) {
  if (const std::byte* mapped = region_.heap.find(from, to.size())) {
    datatype::copy_bytes({mapped, to.size()}, to.data());
    return !has_ended();
  }
  const bool copied =
      !has_ended() && copy_across<::process_vm_readv>(region_.pid, to.data(), from, to.size()) && !has_ended();
  if (!copied) can_copy_ = false;
  return copied;
}

bool PeerMemory::write(std::span<const std::byte> from, std::uintptr_t to) {
  if (has_ended()) return false;
  if (std::byte* mapped = region_.heap.find(to, from.size())) {
    datatype::copy_bytes(from, mapped);
    VALGRIND_MAKE_MEM_DEFINED(mapped, from.size());  // Memcheck will not see the owner write there.
    return true;
  }
  VALGRIND_DISABLE_ERROR_REPORTING;  // Sending a structure's uninitialised padding is not an error.
  can_copy_ = can_copy() && copy_across<::process_vm_writev>(region_.pid, from.data(), to, from.size());
  VALGRIND_ENABLE_ERROR_REPORTING;
  return can_copy();
}

void CopyBatch::Ranges::add(void* start, std::size_t size) {
  if (count > 0 && reinterpret_cast<std::uintptr_t>(list[count - 1].iov_base) + list[count - 1].iov_len ==
                       reinterpret_cast<std::uintptr_t>(start)) {
    list[count - 1].iov_len += size;
  } else {
    list[count++] = {start, size};
  }
}

void CopyBatch::add(std::span<std::byte> local, std::uintptr_t remote) {
  if (local_.full() || remote_.full()) submit();
  local_.add(local.data(), local.size());
  remote_.add(reinterpret_cast<void*>(remote), local.size());
  added_ += local.size();
}

bool CopyBatch::finish() {
  submit();
  return !failed_;
}

void CopyBatch::submit() {
  if (!failed_ && memory_.can_copy() && !memory_.has_ended()) {
    const auto call = direction_ == Direction::read ? ::process_vm_readv : ::process_vm_writev;
    VALGRIND_DISABLE_ERROR_REPORTING;  // Sending a structure's uninitialised padding is not an error.
    const ssize_t moved =
        call(memory_.region_.pid, local_.list.data(), local_.count, remote_.list.data(), remote_.count, 0);
    VALGRIND_ENABLE_ERROR_REPORTING;
    if (moved > 0 && !memory_.has_ended()) copied_ += moved;
  }
  failed_ = copied_ < added_;
  if (failed_) memory_.can_copy_ = false;
  local_.count = remote_.count = 0;
}

}  // namespace starling::transport::shm
