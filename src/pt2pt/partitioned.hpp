// Partitioned communication: a persistent message whose parts leave one by one, each when the user says that it may.
//
// The nth send that a rank prepares for a destination and tag pairs with the nth receive that is prepared there. Both
// sides can count that, so each pair has a context of its own, and preparing sends nothing. In that context the sender
// says once how it divides the data, and then each of its partitions is an ordinary message, tagged with its number.
#pragma once

#include <atomic>
#include <cstdint>
#include <limits>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "progress/engine.hpp"
#include "pt2pt/communicator.hpp"
#include "pt2pt/protocols/transfer.hpp"

namespace starling::pt2pt {

class Peer;

/// A buffer in equal parts.
struct Partitions {
  Buffer whole;
  int count = 0;

  [[nodiscard]] Count elements_in_each() const { return count == 0 ? 0 : whole.count / count; }
  [[nodiscard]] Bytes size_of_each() const { return elements_in_each() * whole.type->size(); }
};

/// What the two sides have in common: each start lasts until a given number of steps have ended, on any threads.
class Partitioned : public Request, protected TransferObserver {
 public:
  [[nodiscard]] bool may_be_freed_while_pending() const final { return false; }

  /// The partition that a message with this tag carries, or nothing if the tag is one that a user can give.
  static std::optional<int> partition_with(int tag) {
    return tag > division_tag && tag < any_tag ? std::optional(tag - first_partition_tag) : std::nullopt;
  }

 protected:
  /// How the sender divides the data, which it tells the receiver in its first message.
  struct Division {
    std::int64_t count = 0;
    Bytes size_of_each = 0;
  };

  // The tags are negative so that a report can tell these messages from the user's own.
  static constexpr int division_tag = std::numeric_limits<int>::min();
  static constexpr int first_partition_tag = division_tag + 1;

  Partitioned(PointToPointComm& comm, const Partitions& partitions, ContextKey context);

  /// Throws an Error of class arg unless there is such a partition.
  void require_partition(int partition) const;

  void begin(std::int64_t steps);

  // A step has lost its data. That is the outcome of this start.
  void note_failure(const base::Error& error);
  void throw_if_failed();

  /// The request may be gone when this returns.
  void end_step();

  Partitions partitions_;
  Division division_;
  Ref<Matcher> matcher_;  ///< The sender has one only so that the context is revoked with the communicator.

 private:
  Ref<const datatype::Datatype> type_;
  std::atomic<std::int64_t> steps_left_ = 0;
  std::mutex failure_mutex_;
  std::optional<base::Error> failure_;
};

class PartitionedSend final : public Partitioned {
 public:
  PartitionedSend(PointToPointComm& comm, const Partitions& data, int destination, int tag);

  // Any thread may call these. They throw an Error, and send nothing, unless the request has been started and each
  // partition exists and is not ready yet.
  void ready(int partition) { ready(std::span(&partition, 1)); }
  void ready(int first, int last);
  void ready(std::span<const int> partitions);

 private:
  void start() override;
  void describe(progress::WaitReasons& reasons) const override;
  void completed(const Outcome& outcome) override;
  bool send(int tag, const Buffer& data);

  Peer* peer_;  ///< Null for no_process.
  Envelope envelope_;
  std::vector<std::atomic<bool>> ready_;
  bool division_sent_ = false;
};

class PartitionedReceive final : public Partitioned, private progress::Task {
 public:
  PartitionedReceive(PointToPointComm& comm, const Partitions& buffer, int source, int tag);

  /// Any thread may call this, even while another waits. Returns true if the request is inactive.
  bool arrived(int partition);

 private:
  void start() override;
  void describe(progress::WaitReasons& reasons) const override;
  void completed(const Outcome& outcome) override;
  void resume() override;
  void receive(int tag, const Buffer& buffer);
  void receive_pieces();
  void unpack_piece(int piece, Bytes size);
  [[nodiscard]] Bytes offset_of(std::int64_t piece) const;
  [[nodiscard]] Buffer buffer_for(std::int64_t piece) const;
  [[nodiscard]] bool has(int partition) const;

  int source_;
  int tag_;
  std::optional<base::Error> division_fault_;

  // A piece is one of the sender's partitions. These are set once, when the division arrives.
  std::vector<std::atomic<bool>> piece_arrived_;
  std::unique_ptr<std::byte[]> staging_;  ///< Used only if pieces split the elements of noncontiguous data.
  std::atomic<bool> division_known_ = false;
};

}  // namespace starling::pt2pt
