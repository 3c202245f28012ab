// Checks that all ranks make their blocking, nonblocking and persistent collectives in one order, and finds programs
// that work only because a collective does not synchronise.
//
// Each form of collective has its own tags, so the collectives' own messages cannot show the order. With every call,
// a rank therefore starts an order check: a nonblocking allreduce, with tags of its own, of which call it has made.
// That completes only when all ranks have made the call, so a blocking collective is held until then, as a send is
// (held_sends.hpp). A rank that is not held, or has been released, leaves its order check to the progress loop.
#pragma once

#include <deque>
#include <mutex>

#include "check/findings.hpp"
#include "coll/sequence/collective_request.hpp"

namespace starling::check {

/// The order checks that may still be running after their calls have returned, oldest first.
struct PendingOrderChecks {
  std::mutex mutex;
  std::deque<Ref<request::Request>> requests;
};

/// Whether every rank of the communicator is known to be checking, and to take part in each collective to its end.
/// Only then may the checker add collectives of its own that need all ranks.
bool all_ranks_check(const coll::CollectiveComm& comm);

class OrderCheck {
 public:
  /// Starts the check. The communicator must be one that `all_ranks_check`.
  OrderCheck(const coll::CollectiveCall& collective, coll::CollectiveForm form, const CallSite& site);

  /// Called as the collective's call returns.
  void finish(bool succeeded);

 private:
  Ref<request::Request> request_;
  bool is_held_;
};

/// Waits for the order checks on the communicators of a session, or if that is null of the world model.
void await_order_checks(const job::SessionBase* session);

}  // namespace starling::check
