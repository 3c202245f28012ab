// The errors of one window's accesses that its synchronisation calls have yet to raise.
//
// An access can be outside a dynamic window's memory, its target can be lost, or a GPU's driver can fail at either end.
// All belong to the origin. But the call that ends an exposure epoch tells a target that its memory is up to date, so
// an origin passes a driver's failure on to the target before it ends an active-target epoch.
//
// Any thread may use this, and no other lock is taken under its own.
#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/error.hpp"

namespace starling::rma {

base::Error refusal_by(int target);

/// The call at a target that an origin's failure is for. An origin can be one fence ahead of its target.
enum class ExposureEnd : std::uint8_t { even_fence, odd_fence, wait };

class AccessErrors {
 public:
  [[nodiscard]] bool empty() const { return empty_.load(std::memory_order_relaxed); }

  /// Only the first error of the accesses to each target is kept.
  void note(int target, const base::Error& error);
  /// The access's own call is about to raise this failure, so only the target remains to be told.
  void note_raised(int target, const base::Error& error);
  void note_from_origin(ExposureEnd end, const base::Error& error);

  /// Each target to which an access has met a driver's failure, with its sentence.
  [[nodiscard]] std::vector<std::pair<int, std::string>> driver_failures() const;

  /// Forgets the errors of the accesses to one target or to all, and those that origins have passed on for `end`.
  /// Throws one of them, if there are any.
  void raise(std::optional<int> target, std::optional<ExposureEnd> end = {}) {
    if (!empty()) raise_any(target, end);
  }

  /// Forgets, and throws, only what origins have passed on.
  void raise_from_origins(ExposureEnd end) { raise(no_target, end); }

 private:
  static constexpr int no_target = -1;

  struct TargetErrors {
    std::optional<base::Error> unraised;
    std::optional<std::string> driver_failure;
  };

  void raise_any(std::optional<int> target, std::optional<ExposureEnd> end);

  std::atomic<bool> empty_ = true;
  mutable std::mutex mutex_;  ///< Guards what follows.
  std::map<int, TargetErrors> by_target_;
  std::map<ExposureEnd, base::Error> from_origins_;
};

}  // namespace starling::rma
