// Detects calls that the thread level forbids, and two threads that use one request or communicator at once. A clash is
// found only in a run in which the two calls do overlap.
#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "base/object.hpp"
#include "check/findings.hpp"

namespace starling::check {

/// What the calls in progress have to themselves.
struct ThreadClaims {
  struct Holder {
    std::thread::id thread;
    CallSite site;
  };

  std::mutex mutex;
  std::map<const base::Object*, Holder> holders;  ///< Null stands for the whole library.
};

/// One call's claims, which last as long as this object.
class ExclusiveUse {
 public:
  ExclusiveUse() = default;
  ExclusiveUse(const ExclusiveUse&) = delete;
  ExclusiveUse& operator=(const ExclusiveUse&) = delete;
  ~ExclusiveUse();

  /// For a call that `thread_level_applies` to.
  void check_thread_level(const CallSite& site);

  void claim_request(const base::Object& request, const CallSite& site);
  void claim_collectives(const base::Object& communicator, const CallSite& site);

 private:
  /// Returns the call of another thread that has the object, if there is one.
  std::optional<CallSite> claim(const base::Object* object, const CallSite& site);

  /// The references keep the objects' addresses from being reused.
  std::vector<Ref<const base::Object>> claimed_;
};

/// Whether the process has threads, and a thread level that restricts their calls of this procedure.
bool thread_level_applies(std::string_view procedure);

void check_finalizing_thread(const CallSite& site);

}  // namespace starling::check
