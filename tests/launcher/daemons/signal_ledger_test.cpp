#include "launcher/daemons/signal_ledger.hpp"

#include <gtest/gtest.h>

namespace starling::launcher {
namespace {

/// Returns how many signals are sent for events 100 ms apart: a request from [m]piexec or the [d]aemon, a signal that
/// is [w]itnessed, or a long pause.
int signals_sent_for(std::string_view events) {
  SignalLedger ledger;
  SignalLedger::Time now = base::Clock::now();
  int sent = 0;
  const auto pass = [&](std::chrono::milliseconds time) {
    now += time;
    for (OptionalDeadline next = ledger.next_due(); next && *next <= now; next = ledger.next_due()) {
      sent += static_cast<int>(ledger.take_due(*next).size());
    }
  };
  for (const char event : events) {
    if (event == 'm') ledger.requested(SIGUSR1, SignalSource::mpiexec, now);
    if (event == 'd') ledger.requested(SIGUSR1, SignalSource::daemon, now);
    if (event == 'w') ledger.witnessed(SIGUSR1, now);
    pass(std::chrono::milliseconds(event == ' ' ? 5000 : 100));
  }
  pass(std::chrono::hours(1));
  return sent;
}

TEST(SignalLedger, SendsWhatTheRanksHaveNotHad) {
  for (const char* events : {"d", "m", "dm", "md", "w d", "dwd"}) EXPECT_EQ(signals_sent_for(events), 1) << events;
  for (const char* events : {"w", "dw", "wd", "mdw", "wdm", "dwdw"}) EXPECT_EQ(signals_sent_for(events), 0) << events;
  for (const char* events : {"dd", "mm", "d m", "dmdm"}) EXPECT_EQ(signals_sent_for(events), 2) << events;
}

}  // namespace
}  // namespace starling::launcher
