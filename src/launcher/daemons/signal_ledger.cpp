#include "launcher/daemons/signal_ledger.hpp"

namespace starling::launcher {
namespace {

/// This outlasts the time in which mpiexec answers a rank's death from SIGTERM with a SIGTERM of its own.
constexpr std::chrono::seconds signal_memory{2};

}  // namespace

SignalLedger::Entry& SignalLedger::note_event(int signal, Time now) {
  Entry& entry = entries_[signal];
  if (now - entry.last_event > signal_memory) entry = {};
  entry.last_event = now;
  return entry;
}

void SignalLedger::requested(int signal, SignalSource source, Time now) {
  note_event(signal, now);
  held_.push_back({signal, source, now + signal_hold_time});
}

OptionalDeadline SignalLedger::next_due() const {
  return held_.empty() ? OptionalDeadline() : held_.front().held_until;
}

std::vector<int> SignalLedger::take_due(Time now) {
  std::vector<int> signals;
  for (; !held_.empty() && held_.front().held_until <= now; held_.pop_front()) {
    const Request& request = held_.front();
    Entry& entry = entries_[request.signal];
    if (++entry.requests[static_cast<int>(request.source)] <= entry.delivered) continue;
    signals.push_back(request.signal);
    ++entry.delivered;
  }
  return signals;
}

}  // namespace starling::launcher
