#include "gpu/stream_pool.hpp"

#include <utility>

namespace starling::gpu {

StreamPool::Lease::Lease(StreamPool& pool) : pool_(pool) {
  if (const std::lock_guard lock(pool_.mutex_); !pool_.idle_.empty()) {
    entry_ = std::move(pool_.idle_.back());
    pool_.idle_.pop_back();
  }
  if (!entry_.stream) entry_.stream = pool_.context_.make_stream();
  ++pool_.leases_;
}

StreamPool::Lease::~Lease() {
  --pool_.leases_;
  try {
    wait();
  } catch (const Error&) {
    return;  // The work may still be using the staging buffer, so that is never lent again.
  }
  const std::lock_guard lock(pool_.mutex_);
  pool_.idle_.push_back(std::move(entry_));
}

void StreamPool::Lease::wait() {
  if (busy_) entry_.stream->wait();
  busy_ = false;
}

std::span<std::byte> StreamPool::Lease::staging() {
  if (!entry_.staging) entry_.staging = pool_.context_.allocate_pinned(staging_size);
  return {entry_.staging, staging_size};
}

}  // namespace starling::gpu
