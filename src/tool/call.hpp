// The instrumentation of MPI calls for STARLING_CHECK and STARLING_PROFILE. With neither set, an entry point pays one
// test of a flag, and then tests of a null pointer.
//
// The entry point passes its arguments to the CallRecord, as bindings/table/kinds/observations.txt specifies, and then
// calls `begin`. The record passes them on to the checker (check/checked_call.hpp) and to the profile.
#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <span>

#include "base/call_site.hpp"
#include "coll/algorithms/blocks.hpp"
#include "pt2pt/matching/envelope.hpp"
#include "request/request.hpp"
#include "tool/profiled_call.hpp"

namespace starling::check {
class CheckedCall;
}
namespace starling::coll {
struct CollectiveCall;
}
namespace starling::datatype {
class Operation;
}
namespace starling::rma {
class Window;
struct Target;
}  // namespace starling::rma

namespace starling::tool {

[[gnu::visibility("hidden")]] inline constinit std::atomic<bool> instrumentation_enabled = false;

[[gnu::always_inline]] inline bool instrumented() { return instrumentation_enabled.load(std::memory_order_relaxed); }

/// Reads the settings. It must be called before the world model or a session starts.
void configure_instrumentation();

/// The arguments and timing of one instrumented call. Records are not allocated from a pool, because any thread may
/// create an info object at any thread level.
class CallRecord {
 public:
  [[gnu::returns_nonnull]] static CallRecord* open(const char* procedure, const void* return_address);
  static void close(CallRecord* record) noexcept;

  // The call's buffers.
  void reads(const Buffer& buffer);
  void reads(const coll::Blocks& blocks, int count);
  void reads(const coll::Blocks& blocks, std::span<const int> destinations);
  void writes(const Buffer& buffer);
  void writes(const coll::Blocks& blocks, int count);
  void writes(const coll::Blocks& blocks, std::span<const int> sources);
  void replaces(const Buffer& buffer);
  void reads_when_ready(const Buffer& buffer);
  void writes_partitions(const Buffer& buffer);
  template <typename Data>
  void reads(const std::optional<Data>& data, auto... more) {
    if (data) reads(*data, more...);
  }
  template <typename Data>
  void writes(const std::optional<Data>& data) {
    if (data) writes(*data);
  }

  // The call's ranks. Each must be passed after the buffers that it concerns.
  void sends_to(int rank, const pt2pt::PointToPointComm& comm);
  void receives_from(int rank, const pt2pt::PointToPointComm* comm);
  void accesses(rma::Window& window, const rma::Target& target);
  void is_root(bool is_root);

  void is_collective() { operation_.communicates = true; }

  enum class StartMode : bool { now, later };
  void begin(StartMode start);

  /// Notes the tag of the message that the call sends, and returns its header flags.
  [[nodiscard]] pt2pt::HeaderFlags sends_with(int tag, bool may_be_held);
  void add_precheck(coll::CollectiveCall& collective, int root);
  void received(const request::Outcome& outcome);
  void accessed(const request::Request* pending, const datatype::Operation* operation);

  /// Records that the call has given the user a handle for this object, which may be null.
  void made(base::Object* object);

  [[nodiscard]] bool checked() const { return checked_ != nullptr; }

 private:
  class RequestRecord;

  CallRecord(const char* procedure, const void* return_address);
  ~CallRecord();

  bool starts_now_ = false;
  profile::CallTimer timer_;
  profile::Operation operation_{.site = timer_.site(), .started = timer_.started()};
  std::unique_ptr<check::CheckedCall> checked_;  ///< Null unless STARLING_CHECK is set.
};

class Call {
 public:
  /// A call that is not recorded.
  Call() = default;
  /// For the entry point itself to make.
  [[gnu::always_inline]] explicit Call(const char* procedure) {
    if (instrumented()) [[unlikely]] {
      record_ = CallRecord::open(procedure, __builtin_return_address(0));
    }
  }
  [[gnu::always_inline]] Call(const char* procedure, const void* return_address) {
    if (instrumented()) [[unlikely]] {
      record_ = CallRecord::open(procedure, return_address);
    }
  }
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  [[gnu::always_inline]] ~Call() {
    if (record_) [[unlikely]] {
      CallRecord::close(record_);
    }
  }

  /// Returns null unless instrumentation is enabled.
  [[nodiscard, gnu::always_inline]] CallRecord* record() const { return record_; }
  [[nodiscard, gnu::always_inline]] bool checked() const { return record_ && record_->checked(); }

  // These return the tag and header flags of the call's message. Only a standard-mode send is ever held
  // (check/held_sends.hpp).
  [[nodiscard, gnu::always_inline]] pt2pt::TagAndFlags standard(int tag) const { return tag_and_flags(tag, true); }
  [[nodiscard, gnu::always_inline]] pt2pt::TagAndFlags tag_and_flags(int tag, bool may_be_held = false) const {
    return {tag, record_ ? record_->sends_with(tag, may_be_held) : pt2pt::HeaderFlags()};
  }

  [[gnu::always_inline]] request::Outcome received(request::Outcome outcome) const {
    if (record_) [[unlikely]] {
      record_->received(outcome);
    }
    return outcome;
  }

  /// Takes and returns the result of a one-sided access (rma/operations.hpp). `operation` is the call's, if it has one.
  [[gnu::always_inline]] Ref<request::Request> accessed(Ref<request::Request> pending,
                                                        const datatype::Operation* operation = nullptr) const {
    if (record_) [[unlikely]] {
      record_->accessed(pending.get(), operation);
    }
    return pending;
  }

 private:
  CallRecord* record_ = nullptr;
};

}  // namespace starling::tool
