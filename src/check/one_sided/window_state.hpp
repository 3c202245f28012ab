// What the checker keeps for each window.
#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "check/addressability.hpp"
#include "check/one_sided/origin_accesses.hpp"
#include "rma/synchronization.hpp"

namespace starling::check {

/// Whether a process has looked at window memory and then done something. What it saw may have told it that another
/// origin's update was complete, so that the update was a flag and published itself.
class Observation {
 public:
  void note(const ProcessClock& clock) {
    if (!actions_) actions_ = clock.actions;
  }
  [[nodiscard]] bool acted_on(const ProcessClock& clock) const { return actions_ && *actions_ != clock.actions; }

 private:
  std::optional<std::uint64_t> actions_;
};

/// Memory that the program has given to a window, when it made the window or by MPI_Win_attach.
struct GivenMemory {
  Buffer bytes;
  CallSite site;
  StackVariable variable;
};

/// A fence or a post.
struct ExposureOpening {
  CallSite site;
  rma::Assertions assertions;
};

struct WindowState {
  WindowState(rma::Window& its_window, ProcessClock& clock)
      : window(its_window), accesses(window.comm().size(), clock) {}

  rma::Window& window;
  OriginAccesses accesses;

  // Active target.
  std::optional<ExposureOpening> exposure;
  std::vector<int> posted_origins;
  std::vector<int> started_targets;
  EpochOpening start;
  bool only_fences = true;  ///< No other kind of synchronisation has been used since the last fence.

  // Passive target.
  std::map<int, EpochOpening> locks;
  std::optional<EpochOpening> lock_all;
  Observation atomic_fetch;
  /// What has happened since the last barrier of the window's ranks.
  struct SinceBarrier {
    bool locked_exclusively = false;
    bool unlocked = false;
    Observation own_memory;
  } since_barrier;

  // Memory.
  std::map<std::uintptr_t, GivenMemory> memory;  ///< The key is the address. Empty regions are left out.
  bool shares_memory = false;                    ///< Another window has, or has had, some of the same bytes.
  std::vector<std::byte> snapshot;               ///< The window's contents at the last fence, if they were copied.
};

/// The mutex guards every WindowState too. It is never held across a wait.
struct CheckedWindows {
  ProcessClock clock;

  std::mutex mutex;
  std::map<std::uint64_t, WindowState> by_key;  ///< The key is rma::window_key.
  /// Whether the program can store to memory that other processes load, and so publish without any MPI call.
  bool has_shared_memory = false;
  std::map<CallSite, std::string> site_names;
};

/// A window's state, with the mutex held.
class LockedWindow {
 public:
  explicit LockedWindow(const rma::Window& window);

  WindowState* operator->() const { return &state_; }
  WindowState& operator*() const { return state_; }
  [[nodiscard]] CheckedWindows& all() const { return windows_; }

  /// A description of the call that stays valid for ever.
  [[nodiscard]] std::string_view name_of(const CallSite& site) const;

 private:
  CheckedWindows& windows_;
  std::lock_guard<std::mutex> lock_;
  WindowState& state_;
};

/// Returns words such as "rank 3", which number the process as MPI_COMM_WORLD does.
std::string name_of_rank(const rma::Window& window, int rank);

}  // namespace starling::check
