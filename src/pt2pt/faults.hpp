// Failed processes and revoked contexts, and what they do to the transfers under way (ULFM).
//
// When a process ends, every transfer with it fails at once, and so does every receive that is posted for it.
//
// When a context is revoked, its posted receives fail, and its sends are cancelled. A message that has been matched is
// still transferred whole. So no call returns while a living peer may yet read or write its buffer, and a peer never
// takes a buffer that has been reused for the message.
#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <vector>

#include "base/error.hpp"
#include "base/singleton.hpp"
#include "job/failures.hpp"
#include "progress/faults.hpp"
#include "pt2pt/matching/matcher.hpp"

namespace starling::pt2pt {

class FaultListener {
 public:
  /// Runs like a frame's handler, once the engine has failed the process's transfers. It must not wait. A connected
  /// process that has no local number yet is not announced.
  virtual void on_process_ended(job::Process process, job::Fate fate) = 0;

 protected:
  ~FaultListener() = default;
};

/// Any thread may use it. Its lock guards its members, and no other is taken under it.
class Faults {
 public:
  // These go by the notices that the engine has handled, which job::has_ended may be ahead of.
  [[nodiscard]] bool has_failed(job::Process process) const { return fate_of(process) == job::Fate::failed; }
  [[nodiscard]] bool has_ended(job::Process process) const { return fate_of(process).has_value(); }

  /// The processes that have failed, in the order in which this one learnt of them, without the first `skipped`.
  [[nodiscard]] std::vector<job::ProcessName> failures(std::size_t skipped = 0) const;

  /// The listener must last as long as the process.
  void add_listener(FaultListener& listener);

  /// The frames that the process had sent have been handled.
  void handle(const job::Notice& notice);

  /// Revokes a context, and keeps its matcher for ever, because a message or the communicator itself may yet come.
  void revoke(ContextKey context);

 private:
  [[nodiscard]] std::optional<job::Fate> fate_of(job::Process process) const;

  mutable std::mutex mutex_;
  std::map<job::ProcessName, job::Fate> fates_;
  std::vector<job::ProcessName> failures_;
  std::vector<FaultListener*> listeners_;
  std::vector<Ref<Matcher>> revoked_;
};

inline Faults& faults() { return base::singleton<Faults>(); }

/// Revokes a communicator at this process, whether or not it exists here. The caller holds no lock but the network's.
inline void revoke_locally(Context context) { faults().revoke(context.key()); }

/// Ends the transfers that a new fault affects. It must follow Matcher::revoke, with no lock held but the network's.
void end_faulty_transfers();

/// Frees the memory and the credit of a revoked context's messages. Those whose senders wait are left for them to
/// cancel.
void drop_unexpected_if_revoked(Matcher& matcher);

/// The error of an operation that needed this process.
base::Error proc_failed(job::Process process);

/// Why no further message can come from this source, if none can. The caller holds the matcher's lock.
std::optional<base::Error> receive_fault(const Matcher& matcher, int source);

/// The error with which a context has been revoked, if it has been. The caller holds no matcher's lock.
std::optional<base::Error> revocation_of(ContextKey context);

}  // namespace starling::pt2pt
