// Partitioned communication: a persistent message whose parts leave one by one, each when the user says that it may.
//
// The nth send that a rank prepares for a destination and tag pairs with the nth receive that is prepared there. Both
// sides can count that, so each pair has a context of its own, and preparing sends nothing. In that context the sender
// says once how it divides the data, and then each of its partitions is an ordinary message, tagged with its number.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "message/progress.hpp"
#include "message/scope.hpp"
#include "message/transfer.hpp"

namespace starling::message {

class Peer;

/// A buffer in equal parts.
struct Partitions {
  Buffer whole;
  int count = 0;

  [[nodiscard]] Count elements_in_each() const { return count == 0 ? 0 : whole.count / count; }
  [[nodiscard]] Bytes size_of_each() const { return elements_in_each() * whole.type->size(); }
};

/// What the two sides have in common: each start lasts until so many steps have ended, on whichever threads.
class Partitioned : public Request, protected Observer {
 public:
  [[nodiscard]] bool may_be_abandoned() const final { return false; }

 protected:
  /// The sender's partitions, as the receiver is told of them.
  struct Division {
    std::int64_t count = 0;
    Bytes size_of_each = 0;
  };

  static constexpr int division_tag = 0;
  static constexpr int first_partition_tag = 1;

  Partitioned(Scope& scope, const Partitions& partitions)
      : Request(&scope, true), partitions_(partitions), type_(partitions.whole.type) {}

  /// An Error of class arg unless there is such a partition.
  void require_partition(int partition) const;

  void begin(std::int64_t steps);

  /// The request may be gone when this returns.
  void end_step();

  Partitions partitions_;
  Division division_;

 private:
  Ref<const datatype::Datatype> type_;
  std::atomic<std::int64_t> steps_left_ = 0;
};

class PartitionedSend final : public Partitioned {
 public:
  PartitionedSend(Scope& scope, const Partitions& data, int destination, int tag);

  // Any thread may call these. They are an Error, and then send nothing, unless the request has been started and each
  // partition exists and is not ready yet.
  void ready(int partition) { ready(std::span(&partition, 1)); }
  void ready(int first, int last);
  void ready(std::span<const int> partitions);

 private:
  void start() override;
  void describe(Wants& wants) const override;
  void completed(const Outcome& /*outcome*/) override { end_step(); }
  bool send(int tag, const Buffer& data);

  Peer* peer_;  ///< Null for no_process.
  Envelope envelope_;
  std::vector<std::atomic<bool>> ready_;
  bool division_sent_ = false;
};

class PartitionedReceive final : public Partitioned, private Task {
 public:
  PartitionedReceive(Scope& scope, const Partitions& room, int source, int tag);

  /// Any thread may ask, even while another waits. True if the request is inactive.
  bool arrived(int partition);

 private:
  void start() override;
  void describe(Wants& wants) const override;
  void completed(const Outcome& outcome) override;
  void resume() override;
  void receive(int tag, const Buffer& room);
  void receive_pieces();
  [[nodiscard]] Bytes offset_of(std::int64_t piece) const;
  [[nodiscard]] Buffer room_for(std::int64_t piece) const;
  [[nodiscard]] bool has(int partition) const;

  int source_;
  int tag_;
  Ref<Matcher> matcher_;

  // A piece is one of the sender's partitions. These are set once, with the division.
  std::vector<std::atomic<bool>> piece_arrived_;
  std::unique_ptr<std::byte[]> staging_;  ///< Only if pieces split the elements of scattered data.
  std::atomic<bool> division_known_ = false;
};

}  // namespace starling::message
