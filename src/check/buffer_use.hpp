// Tracks one operation's use of the program's buffers, from its start until the program learns that it has completed.
#pragma once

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
  void keep_datatypes();

  void start();

  /// Called for an operation that continues after its call returns. `finish` reports any later change to its send
  /// buffers.
  void checksum_reads();

  /// Also checks the type signature if the status carries one in its header flags, as only a receive's can.
  void finish(const request::Outcome& outcome);

 private:
  /// Empty if a GPU's driver fails, which must not change what the program sees.
  [[nodiscard]] std::optional<std::size_t> checksum() const;

  CallSite site_;
  std::vector<Ref<const datatype::Datatype>> types_;
  std::optional<PendingWrite> pending_write_;
  std::optional<std::size_t> read_checksum_;
};

}  // namespace starling::check
