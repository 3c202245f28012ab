// What Send and Receive have in common: a buffer, bytes still to account for, and an observer to tell at the end.
#pragma once

#include "datatype/buffer.hpp"
#include "pt2pt/communicator.hpp"
#include "request/request.hpp"

namespace starling::pt2pt {

/// Tells the errors that come from a fault, or from a GPU's driver here or at the other side, from those about a
/// message's size.
inline bool is_failure(const base::Error& error) {
  return error.error_class() != ErrorClass::truncate && error.error_class() != ErrorClass::type;
}

/// An operation that is made of transfers, such as a collective. Any thread may tell it that one has completed, perhaps
/// under a peer's lock, so it must not start another transfer from there.
class TransferObserver {
 public:
  virtual void completed(const Outcome& outcome) = 0;

 protected:
  ~TransferObserver() = default;
};

class Transfer : public Request {
 public:
  void start() override = 0;

  /// Call this before the transfer starts. The observer must last until it is told.
  void report_to(TransferObserver& observer) { observer_ = &observer; }

  /// Whether the transfer has an error that says that its data is lost, and not just that a message did not fit.
  [[nodiscard]] bool failed() const { return outcome_.error && is_failure(*outcome_.error); }

 protected:
  /// The communicator is null for a transfer that is part of another operation.
  Transfer(PointToPointComm* comm, bool persistent, const Buffer& buffer)
      : Request(comm, persistent), buffer_(buffer), type_(buffer.type) {}

  [[nodiscard]] PointToPointComm* comm() const { return communicator_of(*this); }

  /// Takes the engine's reference, which `end` gives up. The transfer may be gone when `end` returns.
  void begin() { retain(); }
  void end() {
    finish();
    if (observer_) observer_->completed(outcome_);
    release();
  }

  /// The transfer carries on, so that the other side completes too, and ends with the first such error.
  [[gnu::cold]] void note_failure(const base::Error& error) {
    if (!failed()) outcome_.error = std::make_unique<base::Error>(error);
  }

  Buffer buffer_;
  Bytes remaining_ = 0;

 private:
  Ref<const datatype::Datatype> type_;
  TransferObserver* observer_ = nullptr;
};

}  // namespace starling::pt2pt
