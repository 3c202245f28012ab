// The shared file pointer, which counts etypes. A rank can move it without any other rank calling MPI.
//
// If the ranks share memory, the pointer is kept there. Otherwise it is kept in a small file beside the user's file,
// and updated under a lock. On a network file system that file cannot be unlinked while it is in use, so it is created
// only on first use, and deleted when the user's file is closed.
#pragma once

#include <atomic>
#include <memory>
#include <string>

#include "coll/sequence/collective_comm.hpp"
#include "io/storage.hpp"

namespace starling::io {

class SharedPointer {
 public:
  /// Collective. `storage` is the user's file, and `real_name` is its name with links resolved.
  static std::unique_ptr<SharedPointer> open(coll::CollectiveComm& comm, Storage& storage,
                                             const std::string& real_name);

  virtual ~SharedPointer() = default;

  /// Returns the pointer's previous value.
  Count advance(Count etypes) {
    if (undefined_) refuse();
    return move(etypes);
  }

  /// A failure has ended a call that was to set the pointer, which some ranks may have done. `advance` throws an Error
  /// of class proc_failed from now on.
  void make_undefined() { undefined_ = true; }

  /// Every rank must set the same value, after all ranks have finished with the old one. The call waits for no other
  /// rank and touches no file.
  virtual void set(Count value) = 0;

  /// Deletes the pointer's file or memory. One rank calls this, after all ranks have finished with the pointer. If a
  /// failure keeps it from knowing that, they stay, since a pointer that began anew would overwrite data.
  virtual void remove() = 0;

 private:
  virtual Count move(Count etypes) = 0;
  [[noreturn]] static void refuse();

  std::atomic<bool> undefined_ = false;
};

/// Returns whether this rank and rank 0 belong to the same job and run on the same host.
bool on_host_of_first_rank(const coll::CollectiveComm& comm);

}  // namespace starling::io
