#include "check/sessions.hpp"

#include "base/text.hpp"
#include "check/findings.hpp"

namespace starling::check {

void check_same_session(const job::Group& one, const job::Group& other) {
  // MPI_GROUP_EMPTY belongs to every session.
  if (one.session().get() == other.session().get() || one.size() == 0 || other.size() == 0 || !enabled()) return;
  report(FindingKind::mixed_sessions, base::current_call_site(), [&] {
    return base::format("its arguments derive from {}, which one call must not mix",
                        one.session() && other.session() ? "two sessions" : "a session and from the world model");
  });
}

}  // namespace starling::check
