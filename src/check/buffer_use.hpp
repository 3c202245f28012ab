// Tracks one operation's use of the program's buffers, from its start until the program learns that it has completed.
#pragma once

#include <mutex>
#include <optional>
#include <vector>

#include "check/overlap.hpp"
#include "request/request.hpp"

namespace starling::check {

class BufferUse {
 public:
  explicit BufferUse(const CallSite& site) : site_(site) {}

  [[nodiscard]] const CallSite& site() const { return site_; }

  // The buffers that the operation reads and writes. A collective has an entry for each block. The caller fills these
  // in and calls `keep_datatypes`, which retains their datatypes, before `start`.
  std::vector<Buffer> reads;
  std::vector<Buffer> writes;
  bool one_sided = false;
  bool readable_early = false;  ///< The program may read what has been written before the operation completes.
  void keep_datatypes();

  void start();

  // These are for an operation that continues after its call returns. `finish` reports any later change to the buffers
  // that it reads, or to those that it has finished writing.
  void watch_reads();
  void watch_results();

  /// A one-sided operation can be completed both through its request and through its window, on different threads.
  void finish();
  [[nodiscard]] bool in_progress() const;

  /// Does nothing unless the status carries a type signature in its header flags, as only a receive's can.
  void check_signature(const request::Outcome& outcome) const;

 private:
  [[nodiscard]] const char* name_of(const std::vector<Buffer>& buffers) const;
  void check_addressable(const std::vector<Buffer>& buffers) const;
  void check_unchanged(const std::vector<Buffer>& buffers, std::optional<std::size_t> expected) const;

  CallSite site_;
  std::vector<Ref<const datatype::Datatype>> types_;

  mutable std::mutex mutex_;  ///< Guards what follows, once the operation's call has returned.
  std::optional<PendingWrite> pending_write_;
  std::optional<std::size_t> read_checksum_;
  std::optional<std::size_t> result_checksum_;
};

}  // namespace starling::check
