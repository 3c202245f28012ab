// The ranks of a window that this process can no longer reach, in a job that tolerates failures. A rank that is lost
// stays lost, and the first loss ends active-target synchronisation on the window. Any thread may use this.
#pragma once

#include <atomic>
#include <cstdint>
#include <vector>

#include "base/error.hpp"

namespace starling::rma {

enum class Loss : std::uint8_t {
  none,
  ended,      ///< Its process has failed, or has exited without freeing the window.
  left,       ///< It has left the window (window_faults.cpp).
  left_here,  ///< This rank has left the window.
};

class LostRanks {
 public:
  explicit LostRanks(int ranks) : losses_(ranks) {}

  [[nodiscard]] Loss of(int rank) const { return losses_[rank].load(); }
  [[nodiscard]] bool has(int rank) const { return of(rank) != Loss::none; }
  [[nodiscard]] bool any() const { return first_.load() != nobody; }

  /// Returns false if the rank was lost already.
  bool add(int rank, Loss loss);

  /// An Error of class proc_failed, for a rank that is lost.
  [[nodiscard]] base::Error error_for(int rank) const;

  // These throw that error.
  void require_present(int rank) const {
    if (has(rank)) [[unlikely]] {
      raise(rank);
    }
  }
  void require_all_present() const {
    if (any()) [[unlikely]] {
      raise(first_);
    }
  }

 private:
  static constexpr int nobody = -1;

  [[noreturn, gnu::cold]] void raise(int rank) const;

  std::vector<std::atomic<Loss>> losses_;
  std::atomic<int> first_ = nobody;
};

}  // namespace starling::rma
