// Mutual exclusion between hosts where fcntl locks do not provide it. The process that creates the file holds the lock,
// and deletes the file to release it. On NFS 3 and later and on Lustre the server enforces O_EXCL, whatever the mount
// options.
//
// Each collective open uses a new name, so a lock file left by a job that died blocks no later job.
//
// Nothing says who holds the lock, so the lock of a process that has died cannot be broken. Once any contender has
// died, a process that has waited in vain for some time gives up.
#pragma once

#include <optional>
#include <string>

#include "job/group.hpp"

namespace starling::io {

class LockFile {
 public:
  /// `contenders` are the processes that may compete for the lock. The group must outlive this.
  LockFile(std::string name, const job::Group& contenders) : name_(std::move(name)), contenders_(&contenders) {}

  [[nodiscard]] const std::string& name() const { return name_; }

  /// Returns false if the lock is already held.
  [[nodiscard]] bool try_lock() const;
  /// Throws an Error of class proc_failed if it gives up.
  void lock() const;
  /// A failure aborts the job, because the other ranks would wait for the lock for ever.
  void unlock() const noexcept;

 private:
  [[nodiscard]] std::optional<int> dead_contender() const;

  std::string name_;
  const job::Group* contenders_;
};

}  // namespace starling::io
