// An open file of the operating system. This class resumes short transfers and interrupted calls, and reports a failure
// as an Error of the matching MPI error class. Any thread may call any method.
#pragma once

#include <sys/types.h>

#include <atomic>
#include <cstddef>
#include <mutex>
#include <optional>
#include <span>
#include <string>

#include "base/descriptor.hpp"
#include "datatype/units.hpp"
#include "io/file_system.hpp"
#include "io/lock_file.hpp"

namespace starling::io {

enum class Direction : bool { read, write };

/// A half-open range of file offsets, or of positions in a view.
struct ByteRange {
  Bytes start = 0;
  Bytes end = 0;

  [[nodiscard]] Bytes size() const { return end - start; }
};

class Storage {
 public:
  /// The flags and permissions are open(2)'s.
  Storage(std::string name, int flags, mode_t permissions = 0);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] int descriptor() const { return descriptor_.get(); }
  [[nodiscard]] bool writable() const { return writable_; }
  [[nodiscard]] FileSystem file_system() const { return file_system_; }
  [[nodiscard]] dev_t device() const { return device_; }

  /// Sends all later reads and writes straight to the NFS server, with exactly the bytes that they name. An NFS client
  /// otherwise reads from its cached pages, and widens a write to the whole page (nfs_can_extend_write in Linux), which
  /// overwrites what other hosts have written nearby. Bypassing needs no lock, so it works with any mount options.
  void bypass_nfs_cache();
  /// Makes the NFS client discard what it has cached of the file.
  void refresh_nfs_cache();

  /// Returns the number of bytes read, which is less than requested only at the end of the file.
  [[nodiscard]] Bytes read(Bytes offset, std::span<std::byte> buffer) const;
  void write(Bytes offset, std::span<const std::byte> data);

  [[nodiscard]] Bytes size() const;
  void resize(Bytes size);
  void preallocate(Bytes size);

  /// Flushes this process's changes to the device, if it has made any since the last flush.
  void flush();

  // These test whether fcntl locks work. They return false on a file system that has no locks.
  [[nodiscard]] bool try_lock(ByteRange range);
  void unlock(ByteRange range);
  /// Returns whether a lock taken through another open starts exactly at the start of the range.
  [[nodiscard]] bool is_locked(ByteRange range) const;

  /// Makes RangeLock take the lock file instead of an fcntl lock. Without a lock file, RangeLock excludes only this
  /// process's other threads. Call this before the first RangeLock is taken.
  void replace_range_locks(std::optional<LockFile> lock_file);

  /// Locks the whole file against this process's other threads, and a range of it against other processes' conflicting
  /// locks. The holder only makes system calls, so waiting for the lock never depends on any rank's MPI progress.
  class [[nodiscard]] RangeLock {
   public:
    RangeLock(Storage& storage, Direction direction, ByteRange range);
    RangeLock(const RangeLock&) = delete;
    RangeLock& operator=(const RangeLock&) = delete;
    ~RangeLock();

   private:
    std::lock_guard<std::mutex> thread_lock_;  ///< The I/O thread needs it at every thread level.
    Storage& storage_;
    ByteRange range_;
  };

 private:
  int set_lock(int command, ByteRange range, short type);

  std::string name_;
  base::Descriptor descriptor_;
  bool writable_;
  dev_t device_ = 0;
  FileSystem file_system_ = FileSystem::other;
  bool range_locks_ = true;
  std::optional<LockFile> lock_file_;
  std::atomic<bool> changed_ = false;
  std::mutex mutex_;  ///< Taken with the fcntl lock, which does not exclude this process's own threads.
};

void remove_file(const std::string& name);

/// A name that means the same after the working directory has changed. Symbolic links are left as they are.
std::string absolute_name(const std::string& name);

}  // namespace starling::io
