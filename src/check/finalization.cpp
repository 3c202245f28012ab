#include "check/finalization.hpp"

#include "check/collective_order.hpp"
#include "check/leaks.hpp"
#include "check/threads.hpp"

namespace starling::check {

[[gnu::hot]] void before_finalization(const job::SessionBase* session) {
  if (!enabled()) return;
  const CallSite site = base::current_call_site();
  if (!session) check_finalizing_thread(site);
  await_order_checks(session);
  note_finalization(site);
}

}  // namespace starling::check
