// The process-wide state of STARLING_CHECK.
#pragma once

#include "base/singleton.hpp"
#include "check/collective_order.hpp"
#include "check/findings.hpp"
#include "check/held_sends.hpp"
#include "check/leaks.hpp"
#include "check/one_sided/window_state.hpp"
#include "check/overlap.hpp"
#include "check/padding.hpp"
#include "check/threads.hpp"
#include "check/unstarted_requests.hpp"

namespace starling::check {

/// The one instance is created on first use, which happens only if checking is enabled. It is never destroyed, because
/// leaks are reported after the program's destructors have run.
///
/// Each member has its own mutex. That of `windows` comes before the others, and that of `reported` after them.
struct CheckerState {
  static CheckerState& get() { return base::singleton<CheckerState>(); }

  HeldSends held_sends;
  PendingOrderChecks order_checks;
  CheckedWindows windows;
  ThreadClaims claims;
  UnstartedRequests unstarted;
  SuspectDatatypes suspect_datatypes;
  HandleOrigins origins;
  PendingWriteIndex pending_writes;
  ReportedFindings reported;
};

}  // namespace starling::check
