// The progress engine, which moves every operation along. One turn of the progress loop (`advance`) polls the progress
// hooks, hands the frames that have arrived to the protocol layer, lets that layer write what it has queued, and runs
// the tasks that have become ready. One thread at a time reads the transports, and any thread may run tasks.
//
// Nothing moves between MPI calls unless there is a progress thread. So this is the rule for when a call serves the
// other peers:
//
// - A call that waits makes progress on every turn of its wait (wait.hpp).
// - A call that tests makes progress once, thoroughly (`poll`, `poll_for`).
// - A blocking receive, a collective and MPI_Win_flush can finish without waiting, so every 64th such call makes
//   progress (`serve_peers`, `turn_is_due`). With threads every receive and collective does, and where ranks outnumber
//   the CPUs every flush does.
// - A call that only starts a transfer makes none, unless the transfer is held up: by a lack of credit, by a network
//   that has refused a frame (`retry_refused_frames`), or because it has been queued and no request will make the
//   program wait for it. A long send also does if receives are posted (pt2pt::start_send).
//
// A failure during progress, such as running out of memory for an unexpected message, belongs to no call and cannot be
// recovered from, so it ends the job.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <mutex>

#include "base/lock.hpp"
#include "job/failures.hpp"
#include "progress/describer.hpp"
#include "progress/faults.hpp"
#include "progress/parked_threads.hpp"
#include "progress/task.hpp"
#include "transport/transports.hpp"

namespace starling::progress {

class Waiter;

/// The layer that gives frames their meaning. pt2pt::MessageEngine implements it.
class Protocol {
 public:
  /// Handles a frame that has arrived. It may send frames, but must not make progress.
  virtual void handle(const transport::Frame& frame) = 0;

  /// Handles the news that a process has ended, after the last of its frames.
  virtual void handle(const job::Notice& notice) = 0;

  /// Does the work that `request_flush` announced, and returns true if any data moved. A process that is about to sleep
  /// must ask each peer whose link is full to wake it.
  virtual bool flush(bool about_to_sleep) = 0;

 protected:
  ~Protocol() = default;
};

/// Hears of waits and tests that achieve nothing. diagnosis::Watchdog implements it.
class IdleObserver {
 public:
  struct SleepLimit {
    std::chrono::milliseconds time;  ///< Zero if the waiter's condition may have changed, so that it must not sleep.
    int descriptor;                  ///< The sleep also ends when this is readable. Negative if there is none.
  };

  /// The thread that sleeps on the transports has found nothing to do.
  virtual SleepLimit before_sleep(const Waiter& sleeper) = 0;

  /// The wait of that thread has ended.
  virtual void after_wait() = 0;

  /// A test has failed. Of a run of such tests this hears the first, and then ever fewer, down to one in sixteen. It
  /// returns true to start a new run, as for a program that tests too slowly for any test to be skipped.
  virtual bool after_failed_test(const Describer& test) = 0;

 protected:
  ~IdleObserver() = default;
};

/// How hard one call of `advance` looks for work.
enum class Effort : std::uint8_t {
  quick,         ///< It may leave the network for a later turn.
  thorough,      ///< It polls everything, unless another thread is doing so.
  before_sleep,  ///< It misses nothing, and arranges for a full link to wake this process when there is room.
};

/// A process has one progress engine, which comm::Runtime owns and `engine()` returns.
class ProgressEngine {
 public:
  explicit ProgressEngine(const job::Job& job);
  ProgressEngine(const ProgressEngine&) = delete;
  ProgressEngine& operator=(const ProgressEngine&) = delete;
  ~ProgressEngine();

  // The layers above attach themselves before the first turn of progress.
  void attach(Protocol& protocol) { protocol_ = &protocol; }
  void attach(IdleObserver& observer) { idle_observer_ = &observer; }

  [[nodiscard]] transport::Transports& transports() { return transports_; }
  [[nodiscard]] TaskQueue& tasks() { return tasks_; }
  [[nodiscard]] ParkedThreads& parked_threads() { return parked_threads_; }
  [[nodiscard]] IdleObserver& idle_observer() const { return *idle_observer_; }

  /// Whether this machine has more ranks than CPUs for them.
  [[nodiscard]] bool oversubscribed() const { return oversubscribed_; }

  /// Whether progress has nothing to do but to poll for frames.
  [[nodiscard]] bool has_no_queued_work() const {
    return !flush_requested_.load(std::memory_order_relaxed) && !tasks_.has_ready_tasks() && !tasks_.has_hooks();
  }

  /// Whether a turn of progress could find anything to do. This reads the rings unlocked, so it is not for threads.
  [[nodiscard]] bool may_have_work() const { return !has_no_queued_work() || transports_.may_have_frames(); }

  /// Says whether each turn is to call Protocol::flush.
  void request_flush(bool wanted) { flush_requested_.store(wanted, std::memory_order_relaxed); }

  /// A network has had no room for a frame. The next flush tries again, and forgets this.
  void note_refused_frame() { frame_refused_.store(true, std::memory_order_relaxed); }
  [[nodiscard]] bool has_refused_frame() const { return frame_refused_.load(std::memory_order_relaxed); }

  /// A frame's handler has had to set a message aside. A quick turn then stops reading shared memory, so that a wait
  /// which is over does not go on to copy out the messages of the program's next step (habits/both-stream-16KiB).
  void note_unexpected_message() { ahead_of_program_ = true; }

  /// Counts a call that may complete without waiting, and returns true if that call is to make progress.
  [[nodiscard]] bool turn_is_due() {
    constexpr unsigned calls_for_each_turn = 64;
    return count(fast_calls_) % calls_for_each_turn == 0;
  }

  // See the functions of the same names below.
  bool advance(Effort effort);
  /// Returns true if anything happened.
  bool poll();

  [[gnu::always_inline]] void note_failed_test(const auto& describe) {
    // This holds where the count's low seven bits are zero or a power of two.
    const unsigned tests = count(failed_tests_);
    if ((tests & (tests - 1) & 127) != 0) [[likely]] {
      return;
    }
    if (idle_observer_->after_failed_test(Describer(describe))) failed_tests_.store(0, std::memory_order_relaxed);
  }

  /// No other thread handles a frame while the result lives. The caller holds no other lock, and must not make
  /// progress.
  [[nodiscard]] base::Lock<std::mutex> pause_polling() { return base::Lock(polling_); }

  /// For a process that has nothing more to send. Afterwards it may exit without losing a frame, or it may communicate
  /// again. This waits until each process that it has talked to over a network has been inside MPI.
  void quiesce();
  [[nodiscard]] bool quiescing() const { return quiescing_; }

 private:
  /// Threads that race may lose a count, which does no harm and saves a locked instruction.
  static unsigned count(std::atomic<unsigned>& counter) {
    const unsigned next = counter.load(std::memory_order_relaxed) + 1;
    counter.store(next, std::memory_order_relaxed);
    return next;
  }

  static void deliver(const transport::Frame& frame);
  static void deliver_before_notice(const transport::Frame& frame);
  bool read_notices();
  bool move_frames(Effort effort);
  bool move_frames_among_threads(Effort effort);

  Protocol* protocol_ = nullptr;
  IdleObserver* idle_observer_ = nullptr;
  bool oversubscribed_;
  bool ahead_of_program_ = false;   ///< Belongs to the thread that reads the transports.
  std::uint32_t notices_read_ = 0;  ///< So does this.
  std::atomic<bool> flush_requested_ = false;
  std::atomic<bool> frame_refused_ = false;
  std::atomic<bool> quiescing_ = false;
  TaskQueue tasks_;
  std::atomic<unsigned> fast_calls_ = 0;
  std::atomic<unsigned> empty_polls_ = 0;
  std::atomic<unsigned> failed_tests_ = 0;
  transport::Transports transports_;

  /// Held by the thread that reads the transports. Only the parked threads' lock may be held when it is taken.
  /// Waiting threads keep trying it, so it has a cache line to itself.
  alignas(transport::shm::contention_distance) std::mutex polling_;
  ParkedThreads parked_threads_;
};

/// Set by the engine's constructor. Use `engine()` and `started()`.
[[gnu::visibility("hidden")]] inline constinit ProgressEngine* current_engine = nullptr;

/// Whether MPI has ever been initialised in this process. Nothing else in this layer may be called before that.
inline bool started() { return current_engine != nullptr; }

inline ProgressEngine& engine() { return *current_engine; }

/// Runs one turn of the progress loop. A thorough call runs further turns for as long as tasks interrupt them. Returns
/// true if anything happened.
inline bool advance(Effort effort = Effort::quick) { return engine().advance(effort); }

/// Does what can be done without waiting, for a call such as MPI_Win_sync that returns whatever happens.
void poll();

/// The same for a call such as MPI_Test, which then returns `done()`. `describe(reasons)` says what the test is for, if
/// it fails and a report needs that.
[[gnu::always_inline]] inline auto poll_for(auto done, const auto& describe) {
  engine().poll();
  auto result = done();
  if (!result) engine().note_failed_test(describe);
  return result;
}

/// Begins a collective or a blocking receive, either of which may complete without waiting. With threads every such
/// call runs a turn. So does one that will read no frames itself, if there may be work.
inline void serve_peers(bool reads_no_frames = false) {
  if (base::concurrent() || (reads_no_frames && engine().may_have_work())) {
    advance();
  } else if (engine().turn_is_due()) {
    advance(Effort::thorough);  // A quick turn stops at the first task, and would fall behind a run of collectives.
  }
}

/// Ends a call that has started sends and will not wait for them. A network may seem full only because this process has
/// yet to read its completions and acknowledgements, and the frames must not wait for the next call on that account.
inline void retry_refused_frames() {
  if (engine().has_refused_frame()) [[unlikely]] {
    advance(Effort::thorough);
  }
}

/// Ends the job because of the exception that is being handled.
[[noreturn]] void abort_on_exception();

}  // namespace starling::progress
