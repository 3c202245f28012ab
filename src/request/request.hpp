// A request: an operation that finishes some time after it starts.
//
// While an operation is under way the engine holds a reference to its request, so the user may free it at any time. Any
// thread may finish a request, and must leave its outcome alone from then on.
#pragma once

#include <atomic>
#include <memory>

#include "base/object.hpp"
#include "base/pool.hpp"
#include "progress/wait.hpp"
#include "request/status.hpp"

namespace starling::request {

/// Lets a tool follow a request. It is called on the user's thread, and destroyed with the request on any thread.
class CompletionCallback {
 public:
  virtual ~CompletionCallback() = default;

  /// Called before each start of a persistent request.
  virtual void on_start() = 0;

  /// Called whenever the user is told that the operation has ended, which MPI_Request_get_status can do repeatedly.
  virtual void on_completion(const Outcome& outcome) = 0;
};

class Request : public base::Object, public base::Pooled {
 public:
  using IsRequest = void;  ///< See base::HandleTable.

  [[nodiscard]] bool persistent() const { return persistent_; }

  /// Whether this is a generalized request, for which the user carries out the operation and supplies the outcome.
  [[nodiscard]] bool generalized() const { return generalized_; }

  /// False for a persistent request that has not been started since it was made or last deactivated.
  [[nodiscard]] bool active() const { return state_.load(std::memory_order_acquire) != State::inactive; }

  /// Whether the operation is under way.
  [[nodiscard]] bool pending() const { return state_.load(std::memory_order_acquire) == State::pending; }

  /// Whether the operation has ended and the user has not yet been told.
  [[nodiscard]] bool complete() const { return state_.load(std::memory_order_acquire) == State::complete; }

  /// Whether this is a pending receive from any source, whose message a failed process may have been meant to send. It
  /// stays active, but no call waits for it until the user has acknowledged the failure.
  [[nodiscard]] bool interrupted() const { return progress::has_faults() && pending() && awaits_failed_process(); }

  /// Whether a user's wait for the request returns.
  [[nodiscard]] bool complete_or_interrupted() const { return complete() || interrupted(); }

  /// Valid while complete().
  [[nodiscard]] const Outcome& outcome() const { return outcome_; }

  /// The communicator, window or file whose error handler a failure goes to. Null if the request belongs to none.
  [[nodiscard]] base::Object* owner() const { return owner_.get(); }

  /// Starts a persistent request. Throws an Error of class request if this is not one, or if it is active.
  void start_persistent();

  /// Readies a complete persistent request for its next start.
  void deactivate() {
    state_.store(State::inactive, std::memory_order_release);  // Another thread may be in MPI_Parrived.
    outcome_ = {};
  }

  /// Asks an active operation to end early. It must still be waited for, and its status tells whether it was cancelled.
  /// Throws an Error of class request for a kind of operation that cannot be cancelled.
  virtual void cancel();

  /// Whether the user may free the request while it is pending, which the standard forbids for some kinds.
  [[nodiscard]] virtual bool may_be_freed_while_pending() const { return true; }

  /// Waits for the operation to end.
  void wait() const {
    progress::wait_until([this] { return complete(); }, [this](progress::WaitReasons& reasons) { describe(reasons); });
  }

  void wait_unless_interrupted() const {
    progress::wait_until([this] { return complete_or_interrupted(); },
                         [this](progress::WaitReasons& reasons) { describe(reasons); });
  }

  /// Waits for the operation to end, and hands over the outcome. An interruption ends it with an error.
  Outcome wait_for_outcome();

  /// Says what a pending operation is waiting for, if there is more to say than the name of the call.
  virtual void describe(progress::WaitReasons& /*reasons*/) const {}

  void set_callback(std::unique_ptr<CompletionCallback> callback) { callback_ = std::move(callback); }

  /// Call this whenever the user is told that the operation has ended.
  void run_callback() const {
    if (callback_) [[unlikely]] {
      callback_->on_completion(outcome_);
    }
  }

 protected:
  enum class State : std::uint8_t { inactive, pending, complete };
  struct Generalized {};

  Request(base::Object* owner, State state)
      : Object(base::Kind::request), state_(state), persistent_(state == State::inactive), owner_(owner) {}
  Request(base::Object* owner, bool persistent) : Request(owner, persistent ? State::inactive : State::pending) {}
  explicit Request(Generalized /*kind*/) : Request(nullptr, State::pending) { generalized_ = true; }

  // Only a request that can be interrupted overrides these.
  [[nodiscard]] virtual bool awaits_failed_process() const { return false; }
  virtual void fail_if_interrupted() {}

  /// Begins the operation once more.
  virtual void start() {}

  void finish() {
    state_.store(State::complete, std::memory_order_release);
    progress::notify();
  }

  /// Makes a complete request pending again, while the answer to its cancellation is outstanding.
  void reopen() { state_.store(State::pending, std::memory_order_relaxed); }

  Outcome outcome_;

 private:
  std::atomic<State> state_;
  bool persistent_;
  bool generalized_ = false;
  Ref<base::Object> owner_;
  std::unique_ptr<CompletionCallback> callback_;
};

/// The request of an operation that ended within the call that started it.
class CompleteRequest final : public Request {
 public:
  explicit CompleteRequest(base::Object* owner, const Status& status = {}) : Request(owner, State::complete) {
    outcome_.status = status;
  }
  CompleteRequest(base::Object* owner, const base::Error& error) : Request(owner, State::complete) {
    outcome_.error = std::make_unique<base::Error>(error);
  }

  void cancel() override {}
};

}  // namespace starling::request
