#include "io/locking.hpp"

#include <mutex>

#include "io/error_agreement.hpp"
#include "io/view.hpp"
#include "job/protocol.hpp"

namespace starling::io {
namespace {

std::uint64_t shared_random_id(coll::CollectiveComm& comm) {
  std::uint64_t id = 0;
  on_first_rank(comm, [&] { id = job::random_id(); });
  broadcast_from_first_rank(comm, Buffer::of_value(id));
  return id;
}

/// Checks that the lock file works: while rank 0 holds it, every other rank must fail to take it.
void check_lock_file(coll::CollectiveComm& comm, const LockFile& lock_file) {
  std::unique_lock held(lock_file, std::defer_lock);
  on_first_rank(comm, [&] { held.lock(); });
  ErrorAgreement agreement;
  agreement.attempt([&] {
    if (comm.rank() == 0 || !held.try_lock()) return;
    fail(ErrorClass::io, "rank 0's lock file is not in the folder \"{}\"", folder_of(lock_file.name()));
  });
  agreement.agree_or_throw(comm);
}

const char* mount_with_locks(FileSystem file_system) {
  if (file_system == FileSystem::lustre) return "Lustre with flock";
  return file_system == FileSystem::nfs ? "NFS without nolock and local_lock" : "a file system that has locks";
}

}  // namespace

std::string name_beside(coll::CollectiveComm& comm, const std::string& name, std::string_view purpose) {
  return base::format("{}.starling-{}-{:016x}", folder_of(name), purpose, shared_random_id(comm));
}

bool range_locks_work(coll::CollectiveComm& comm, Storage& storage) {
  // The test locks a byte that no access can reach. The byte is random, so that other opens of the file test other
  // bytes.
  const Bytes offset = offset_limit + static_cast<Bytes>(shared_random_id(comm) % (offset_limit / 2));
  const ByteRange byte{offset, offset + 1};
  const bool holder = comm.rank() == 0 && storage.try_lock(byte);
  const bool work =
      true_on_all_ranks(comm, holder || comm.rank() != 0) && true_on_all_ranks(comm, holder || storage.is_locked(byte));
  if (holder) storage.unlock(byte);
  return work;
}

void choose_locks(coll::CollectiveComm& comm, Storage& storage, const std::string& real_name) {
  if (range_locks_work(comm, storage)) return;
  if (comm.size() == 1 || !storage.writable()) return storage.replace_range_locks(std::nullopt);
  LockFile lock_file(name_beside(comm, real_name, "lock"), comm.group());
  try {
    check_lock_file(comm, lock_file);
  } catch (const base::Error& error) {
    if (request::is_fault(error)) throw;
    fail(ErrorClass::unsupported_operation,
         "atomic mode needs a lock, but fcntl locks on \"{}\" do not hold between these ranks, and a lock file cannot "
         "take their place: {}. Use a folder that every rank can write to, or mount {}",
         storage.name(), error.what(), mount_with_locks(storage.file_system()));
  }
  storage.replace_range_locks(std::move(lock_file));
}

}  // namespace starling::io
