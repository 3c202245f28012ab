#include "launcher/events/signals.hpp"

#include <sys/signalfd.h>

#include <csignal>

#include "base/error.hpp"

namespace starling::launcher {

sigset_t block_signals(std::span<const int> signals) {
  sigset_t set{};
  ::sigemptyset(&set);
  for (const int signal : signals) {
    struct sigaction action{};
    base::checked(::sigaction(signal, nullptr, &action), "examine a signal");
    if (action.sa_handler != SIG_IGN) ::sigaddset(&set, signal);
  }
  ::pthread_sigmask(SIG_BLOCK, &set, nullptr);
  return set;
}

Signals::Signals(std::span<const int> signals) {
  const sigset_t set = block_signals(signals);
  descriptor_ = base::Descriptor(base::checked(::signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK), "watch for signals"));
}

std::optional<Signals::ReceivedSignal> Signals::take() const {
  signalfd_siginfo information{};
  if (::read(descriptor(), &information, sizeof information) < 0) return std::nullopt;
  return ReceivedSignal{static_cast<int>(information.ssi_signo), information.ssi_code == SI_KERNEL};
}

void raise_unblocked(int signal) {
  sigset_t set{};
  ::sigemptyset(&set);
  ::sigaddset(&set, signal);
  ::raise(signal);
  ::pthread_sigmask(SIG_UNBLOCK, &set, nullptr);
  ::pthread_sigmask(SIG_BLOCK, &set, nullptr);
}

}  // namespace starling::launcher
