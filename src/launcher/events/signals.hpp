// Signals as events on a descriptor, so that the launcher needs no handler.
#pragma once

#include <csignal>
#include <initializer_list>
#include <optional>
#include <span>

#include "base/descriptor.hpp"

namespace starling::launcher {

/// Blocks the signals permanently, and returns them. One that this process was told to ignore, as by nohup, stays
/// ignored and is left out.
sigset_t block_signals(std::span<const int> signals);

class Signals {
 public:
  struct ReceivedSignal {
    int signal;
    bool from_kernel;  ///< Whether the kernel sent it, as it does a terminal's signals, rather than a process.
  };

  /// Calls `block_signals`.
  explicit Signals(std::span<const int> signals);
  Signals(std::initializer_list<int> signals) : Signals(std::span(signals.begin(), signals.size())) {}

  /// Readable while a signal is pending.
  [[nodiscard]] int descriptor() const { return descriptor_.get(); }
  [[nodiscard]] std::optional<ReceivedSignal> take() const;

 private:
  base::Descriptor descriptor_;
};

/// Raises a blocked signal and lets its default action happen. It returns if the process survives.
void raise_unblocked(int signal);

}  // namespace starling::launcher
