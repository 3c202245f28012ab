#include "io/shared_pointer.hpp"

#include <fcntl.h>

#include <array>
#include <atomic>
#include <forward_list>
#include <mutex>

#include "base/singleton.hpp"
#include "datatype/checked.hpp"
#include "io/error_agreement.hpp"
#include "io/locking.hpp"
#include "job/job.hpp"
#include "progress/faults.hpp"
#include "transport/shm/heap.hpp"
#include "transport/shm/reclamation.hpp"

namespace starling::io {
namespace {

/// The memory of pointers that other ranks may use for as long as they live.
class AbandonedBlocks {
 public:
  void keep(std::unique_ptr<transport::shm::HeapBlock> block) {
    const base::Lock lock(mutex_);
    blocks_.push_front(std::move(block));
  }

 private:
  std::mutex mutex_;
  std::forward_list<std::unique_ptr<transport::shm::HeapBlock>> blocks_;
};

class PointerInMemory final : public SharedPointer {
 public:
  explicit PointerInMemory(job::Process owner) : pin_(owner) {}
  ~PointerInMemory() override {
    if (block_ && progress::has_faults()) base::singleton<AbandonedBlocks>().keep(std::move(block_));
  }

  /// Collective. Returns null unless every rank can map rank 0's memory.
  static std::unique_ptr<SharedPointer> open(coll::CollectiveComm& comm) {
    auto pointer = std::make_unique<PointerInMemory>(comm.group()[0]);
    transport::shm::HeapLocation place;
    if (comm.rank() == 0) ErrorAgreement().attempt([&] { place = pointer->allocate(); });
    broadcast_from_first_rank(comm, Buffer::of_value(place));
    if (comm.rank() != 0 && on_host_of_first_rank(comm)) {
      pointer->displacements_ = reinterpret_cast<Displacements*>(transport::shm::map(place));
    }
    if (!true_on_all_ranks(comm, pointer->displacements_ != nullptr)) return nullptr;
    return pointer;
  }

  Count move(Count etypes) override {
    std::atomic<Count>& displacement = (*displacements_)[active_];
    Count old = displacement.load();
    while (!displacement.compare_exchange_weak(old, datatype::checked_sum(origin_ + old, etypes) - origin_)) {
    }
    return origin_ + old;
  }

  void set(Count value) override {
    if (block_) (*displacements_)[active_] = 0;
    active_ ^= 1U;
    origin_ = value;
  }

  void remove() override { block_.reset(); }

 private:
  /// How far the pointer has moved since it was last set. Each `set` switches to the other counter, so that rank 0 can
  /// clear the old one while other ranks already use the new one.
  using Displacements = std::array<std::atomic<Count>, 2>;

  transport::shm::HeapLocation allocate() {
    block_ = std::make_unique<transport::shm::HeapBlock>(sizeof(Displacements), alignof(Displacements),
                                                         transport::shm::ForkMode::shared);
    displacements_ = new (block_->address()) Displacements{};
    return transport::shm::locate(displacements_, sizeof(Displacements));
  }

  transport::shm::HeapPin pin_;
  std::unique_ptr<transport::shm::HeapBlock> block_;  ///< Only rank 0 owns a block.
  Displacements* displacements_ = nullptr;
  std::atomic<unsigned> active_ = 0;
  std::atomic<Count> origin_ = 0;
};

class PointerInFile final : public SharedPointer {
 public:
  /// Collective.
  PointerInFile(coll::CollectiveComm& comm, Storage& user_file, const std::string& real_name)
      : name_(name_beside(comm, real_name, "pointer")) {
    // fcntl locks are tested on the user's file, which says nothing about its folder if the file is itself a mount
    // point. They are not tested on NFS: on version 3 an unresponsive lock service would hang the open, for the sake of
    // a pointer that few programs use.
    const bool worth_trying =
        user_file.file_system() != FileSystem::nfs && user_file.device() == device_of(folder_of(name_));
    if (!true_on_all_ranks(comm, worth_trying) || !range_locks_work(comm, user_file)) {
      lock_file_.emplace(name_ + ".lock", comm.group());
    }
  }

  Count move(Count etypes) override {
    const base::Lock lock(mutex_);
    if (lock_file_) {
      // Where caches are not coherent, opening and closing the file under the lock makes the update visible to other
      // hosts.
      const std::lock_guard held(*lock_file_);
      return advance_in(*open_storage(), etypes);
    }
    if (!storage_) storage_ = open_storage();
    const Storage::RangeLock held(*storage_, Direction::write, {0, sizeof(PointerRecord)});
    return advance_in(*storage_, etypes);
  }

  void set(Count value) override {
    const base::Lock lock(mutex_);
    last_set_ = {last_set_.epoch + 1, value};
  }

  // The file does not exist if no rank has used the pointer, so a failure is ignored.
  void remove() override { ::unlink(name_.c_str()); }

 private:
  struct PointerRecord {
    std::uint64_t epoch = 0;  ///< The number of calls to `set`. A record from an earlier epoch is stale.
    Count value = 0;
  };

  [[nodiscard]] std::unique_ptr<Storage> open_storage() const {
    auto storage = std::make_unique<Storage>(name_, O_RDWR | O_CREAT | O_NOFOLLOW, 0600);
    storage->bypass_nfs_cache();
    return storage;
  }

  Count advance_in(Storage& storage, Count etypes) const {
    PointerRecord record;
    const auto bytes = std::as_writable_bytes(std::span(&record, 1));
    if (storage.read(0, bytes) < std::ssize(bytes) || record.epoch != last_set_.epoch) record = last_set_;
    const Count old_value = std::exchange(record.value, datatype::checked_sum(record.value, etypes));
    if (etypes != 0) storage.write(0, bytes);
    return old_value;
  }

  std::string name_;
  std::optional<LockFile> lock_file_;  ///< Present if fcntl locks are not used.

  std::mutex mutex_;  ///< Guards what follows.
  std::unique_ptr<Storage> storage_;
  PointerRecord last_set_;
};

}  // namespace

std::unique_ptr<SharedPointer> SharedPointer::open(coll::CollectiveComm& comm, Storage& storage,
                                                   const std::string& real_name) {
  if (auto pointer = PointerInMemory::open(comm)) return pointer;
  return std::make_unique<PointerInFile>(comm, storage, real_name);
}

void SharedPointer::refuse() {
  fail(ErrorClass::proc_failed,
       "the shared pointer is undefined, because a rank failed during a call that was to set it");
}

bool on_host_of_first_rank(const coll::CollectiveComm& comm) {
  const job::HostMap& hosts = job::current().hosts;
  return hosts.host_of(comm.group()[0]) == hosts.host_of(comm.group()[comm.rank()]);
}

}  // namespace starling::io
