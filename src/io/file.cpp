#include "io/file.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include "comm/first_collective.hpp"
#include "comm/memory_kinds.hpp"
#include "comm/session.hpp"
#include "datatype/checked.hpp"
#include "io/error_agreement.hpp"
#include "io/locking.hpp"
#include "io/lustre.hpp"
#include "io/translation.hpp"
#include "job/failures.hpp"

namespace starling::io {
namespace {

/// A file's private communicator: the group of the parent, with a new context.
class FileComm final : public coll::CollectiveComm {
 public:
  explicit FileComm(comm::Communicator& parent)
      : coll::CollectiveComm(parent.next_context(), parent.rank(), parent.group(), {}) {}
};

}  // namespace

FileOrNull& FileOrNull::null() {
  static FileOrNull& object = *new FileOrNull(comm::ErrorHandler::returning(), null_handle);
  return object;
}

File::File(comm::Communicator& communicator, const std::string& name, AccessMode mode, const comm::Info* info)
    : FileOrNull(null().error_handler()), comm_(base::make<FileComm>(communicator)), mode_(mode) {
  ErrorAgreement agreement;
  agreement.attempt([&] { check_mode(); });
  agreement.require_same("amode", static_cast<std::uint64_t>(mode));
  comm::run_first_collective(comm(), [&] { agreement.agree_or_throw(communicator); });

  bool literal = comm().rank() == 0 && is_literal(name);
  broadcast_from_first_rank(comm(), Buffer::of_value(literal));
  const std::string path = path_in(name, literal);
  on_every_rank(comm(), [&] { absolute_name_ = absolute_name(path); });

  open(path, info);
  examine_file_system();
  shared_pointer_ = SharedPointer::open(comm(), *storage_, real_name_);
  shared_pointer_->set(pointer_);
  const Datatype& byte = datatype::byte_type();
  settings_.view = base::make<FileView>(0, byte, byte, find_representation("native"), !has(AccessMode::read_only));
  if (const auto* session = comm::Session::of(comm().group()))
    asserted_memory_kinds_.inherit(session->asserted_memory_kinds());
  set_hints(info);
}

void File::check_mode() const {
  using enum AccessMode;
  const auto reject = [&](const char* rule) {
    fail(ErrorClass::amode, "amode is {}, but {}", static_cast<int>(mode_), rule);
  };
  if (static_cast<unsigned>(mode_) >= 2 * static_cast<unsigned>(write_only)) reject("not all its bits are file modes");
  if (has(read_only) + has(read_write) + has(write_only) != 1) {
    reject("it must have exactly one of MPI_MODE_RDONLY, MPI_MODE_RDWR and MPI_MODE_WRONLY");
  }
  if (has(read_only) && (has(create) || has(exclusive))) {
    reject("MPI_MODE_RDONLY does not go with MPI_MODE_CREATE or MPI_MODE_EXCL");
  }
  if (has(read_write) && has(sequential)) reject("MPI_MODE_RDWR does not go with MPI_MODE_SEQUENTIAL");
}

/// Rank 0 opens the file before the other ranks, so that the file is created only once.
void File::open(const std::string& name, const comm::Info* info) {
  using enum AccessMode;
  const int flags = has(read_only) ? O_RDONLY : has(write_only) ? O_WRONLY : O_RDWR;
  const int creation = has(create) ? O_CREAT | (has(exclusive) ? O_EXCL : 0) : 0;
  on_first_rank(comm(), [&] {
    revalidate(absolute_name_);
    const Striping striping = striping_in(info);
    const bool striped = has(create) && striping != Striping{};
    storage_ =
        std::make_unique<Storage>(name, flags | creation | (striped ? lustre::delay_layout : 0), permissions_in(info));
    if (striped) lustre::set_striping(*storage_, striping);
  });
  single_client_ = has(unique_open) && has_one_client();
  on_every_rank(comm(), [&] {
    if (!storage_) {
      revalidate_existing(absolute_name_);
      storage_ = std::make_unique<Storage>(name, flags);
    }
    // Even a single rank bypasses the cache, because another host may be writing through a separate open. A read-only
    // file keeps the cache, and gains much from read-ahead: it need not see such writes before MPI_File_sync.
    if (has(read_only) || single_client_) {
      storage_->refresh_nfs_cache();
    } else {
      storage_->bypass_nfs_cache();
    }
    real_name_ = real_name(absolute_name_);
    if (has(append) && comm().rank() == 0) pointer_ = storage_->size();
  });
  // Only rank 0 asks for the size. Another program may be writing, so ranks that each asked could disagree about the
  // shared pointer.
  if (has(append)) broadcast_from_first_rank(comm(), Buffer::of_value(pointer_));
}

/// All ranks use what rank 0 finds, so that they compute the same file domains.
void File::examine_file_system() {
  if (comm().rank() == 0) layout_ = lustre::layout_of(*storage_);
  struct {
    Count components;
    Count synchronous_writes;
  } found{std::ssize(layout_), storage_->file_system() == FileSystem::nfs};
  broadcast_from_first_rank(comm(), Buffer::of_value(found));
  layout_.resize(found.components);
  if (!layout_.empty()) broadcast_from_first_rank(comm(), Buffer::of_values(layout_));
  settings_.aggregators = Aggregators::find(comm(), found.synchronous_writes != 0);
}

/// Returns whether all ranks reach the file's folder through one mount on one host, and so share one cache.
bool File::has_one_client() const {
  const dev_t own = device_of(folder_of(absolute_name_));
  dev_t first = own;
  broadcast_from_first_rank(comm(), Buffer::of_value(first));
  return true_on_all_ranks(comm(), on_host_of_first_rank(comm()) && own == first);
}

// The descriptor stays open until the last reference is dropped, so it does no harm if the user has erroneously left an
// access pending.
void File::close() {
  if (const Ref<request::Request> pending = std::move(split_.request)) pending->wait();
  background_jobs_.wait();
  const bool deleting = has(AccessMode::delete_on_close);
  ErrorAgreement agreement;
  if (!deleting) agreement.attempt([&] { flush(); });
  try {
    view_warning_.close(comm());  // This also waits for every rank to finish with the file.
  } catch (const base::Error&) {
    if (deleting) agreement.attempt([&] { remove_without_others(); });
    if (const auto own = agreement.take_error()) throw base::Error(*own);
    throw;
  }
  if (comm().rank() == 0) {
    shared_pointer_->remove();
    if (deleting) agreement.attempt([&] { remove_file(absolute_name_); });
  }
  agreement.agree_or_throw(comm());
}

/// The first survivor deletes the file. Ranks may differ in whom they know to be dead, so another may have done that
/// already, and the name may even belong to a new file.
void File::remove_without_others() const {
  for (int rank = 0; rank < comm().rank(); ++rank) {
    if (!job::has_ended(comm().group()[rank])) return;
  }
  struct stat opened{};
  struct stat named{};
  if (::fstat(storage_->descriptor(), &opened) == 0 && ::stat(absolute_name_.c_str(), &named) == 0 &&
      opened.st_dev == named.st_dev && opened.st_ino == named.st_ino) {
    remove_file(absolute_name_);
  }
}

void File::sync() {
  background_jobs_.wait();
  on_every_rank(comm(), [&] {
    flush();
    if (!single_client_) storage_->bypass_nfs_cache();
  });
}

void File::flush() {
  storage_->flush();
  background_jobs_.throw_failed_write();
}

Bytes File::size() const {
  background_jobs_.wait();
  return storage_->size();
}

/// The agreement in this function also waits for every rank to finish its earlier accesses.
void File::check_new_size(Bytes size) {
  background_jobs_.wait();
  ErrorAgreement agreement;
  agreement.attempt([&] {
    if (size < 0) fail(ErrorClass::arg, "size is {}, but it must not be negative", base::grouped(size));
    require(Direction::write);
    require_random_access();
  });
  agreement.require_same("size", size);
  agreement.agree_or_throw(comm());
}

void File::set_size(Bytes size) {
  check_new_size(size);
  on_first_rank(comm(), [&] { storage_->resize(size); });
}

void File::preallocate(Bytes size) {
  check_new_size(size);
  on_first_rank(comm(), [&] { storage_->preallocate(size); });
}

/// All ranks use rank 0's hints, because two-phase I/O works only if all ranks compute the same file domains.
/// But each rank has its own assertion about its buffers.
void File::set_hints(const comm::Info* info) {
  asserted_memory_kinds_.adopt(info);
  const AccessSettings old = settings();
  std::string config_list = comm::find_hint(info, "cb_config_list").value_or("");
  struct {
    Hints hints;
    Bytes config_list_size;
  } given{old.hints, std::ssize(config_list)};
  given.hints.update(info);
  broadcast_from_first_rank(comm(), Buffer::of_value(given));
  Ref<const Aggregators> aggregators;
  if (given.config_list_size > 0) {
    config_list.resize(given.config_list_size);
    broadcast_from_first_rank(comm(), Buffer::of_values(config_list));
    aggregators = old.aggregators->with_config_list(config_list);
  }
  const base::Lock lock(mutex_);
  settings_.hints = given.hints;
  if (aggregators) settings_.aggregators = std::move(aggregators);
}

Ref<comm::Info> File::hints() const {
  auto info = base::make<comm::Info>();
  info->set("filename", storage_->name());
  const AccessSettings current = settings();
  current.hints.describe(*info);
  // A composite layout is described by its last component, which has most of a large file.
  const Striping striping = layout_.empty() ? Striping{} : layout_.back().striping;
  describe_striping(striping, *info);
  const Aggregators& aggregators = *current.aggregators;
  info->set("cb_nodes", std::to_string(aggregators.limit(current.hints.most_aggregators, striping.factor)));
  if (!aggregators.config_list().empty()) info->set("cb_config_list", aggregators.config_list());
  const comm::Session* session = comm::Session::of(comm().group());
  info->set(comm::memory_kinds_key, session ? session->memory_kinds() : comm::provided_memory_kinds());
  asserted_memory_kinds_.report(*info);
  return info;
}

void File::set_atomic(bool atomic) {
  background_jobs_.wait();
  ErrorAgreement agreement;
  agreement.require_same("flag", atomic);
  agreement.agree_or_throw(comm());
  if (atomic && !locks_chosen_) {
    choose_locks(comm(), *storage_, real_name_);
    locks_chosen_ = true;
  }
  const base::Lock lock(mutex_);
  settings_.atomic = atomic;
}

void File::set_view(std::optional<Bytes> displacement, const Datatype& etype, const Datatype& filetype,
                    std::string_view representation, const comm::Info* info) try {
  Count shared_offset = 0;
  if (has(AccessMode::sequential)) {
    run_barrier(comm());
    on_first_rank(comm(), [&] { shared_offset = shared_pointer_->advance(0); });
    broadcast_from_first_rank(comm(), Buffer::of_value(shared_offset));
  }

  Ref<const FileView> view;
  ErrorAgreement agreement;
  agreement.attempt([&] {
    if (displacement.has_value() == has(AccessMode::sequential)) {
      fail(ErrorClass::arg, "disp must be MPI_DISPLACEMENT_CURRENT if and only if the file has MPI_MODE_SEQUENTIAL");
    }
    view = base::make<FileView>(displacement ? *displacement : byte_offset_of(shared_offset), etype, filetype,
                                find_representation(representation), !has(AccessMode::read_only));
    agreement.require_same("datarep", digest(view->representation().name));
  });
  agreement.agree_or_throw(comm());

  set_hints(info);
  shared_pointer_->set(0);
  view_warning_.note_success();
  const base::Lock lock(mutex_);
  settings_.view = std::move(view);
  pointer_ = 0;
} catch (const base::Error& error) {
  if (request::is_fault(error)) shared_pointer_->make_undefined();
  view_warning_.note_failure(error.what());
  throw;
}

File::AccessSettings File::settings() const {
  const base::Lock lock(mutex_);
  return settings_;
}

Bytes File::byte_offset_of(Count offset) const {
  const Ref<const FileView> view = settings().view;
  return view->offset_of(view->position_of(offset, 1));
}

Bytes File::extent_of(const Datatype& type) const { return in_file(type, settings().view->representation())->extent(); }

Count File::destination(Count offset, Whence whence, auto current) const {
  require_random_access();
  Count origin = 0;
  if (whence == Whence::current) {
    origin = current();
  } else if (whence == Whence::end) {
    origin = settings().view->etypes_within(size());
  } else if (whence != Whence::start) {
    fail(ErrorClass::arg, "whence is {}, which is no MPI_SEEK_ constant", static_cast<int>(whence));
  }
  if (offset < -origin) {
    fail(ErrorClass::arg, "offset is {}, which from {} leads to before the start of the view", base::grouped(offset),
         base::grouped(origin));
  }
  return datatype::checked_sum(origin, offset);
}

void File::seek(Count offset, Whence whence) {
  const Count target = destination(offset, whence, [&] { return advance(0); });
  const base::Lock lock(mutex_);
  pointer_ = target;
}

void File::seek_shared(Count offset, Whence whence) try {
  if (whence == Whence::end) background_jobs_.wait();
  ErrorAgreement agreement;
  agreement.require_same("offset or whence", digest(std::to_string(offset), static_cast<std::uint64_t>(whence)));
  agreement.agree_or_throw(comm());
  Count target = 0;
  on_first_rank(comm(), [&] { target = destination(offset, whence, [&] { return shared_pointer_->advance(0); }); });
  broadcast_from_first_rank(comm(), Buffer::of_value(target));
  shared_pointer_->set(target);
} catch (const base::Error& error) {
  if (request::is_fault(error)) shared_pointer_->make_undefined();
  throw;
}

Count File::advance(Count etypes) {
  const base::Lock lock(mutex_);
  return std::exchange(pointer_, datatype::checked_sum(pointer_, etypes));
}

void File::require(Direction direction) const {
  if (direction == Direction::write && has(AccessMode::read_only)) {
    fail(ErrorClass::read_only, "\"{}\" was opened with MPI_MODE_RDONLY, so it cannot be changed", storage_->name());
  }
  if (direction == Direction::read && has(AccessMode::write_only)) {
    fail(ErrorClass::access, "\"{}\" was opened with MPI_MODE_WRONLY, so it cannot be read", storage_->name());
  }
}

void File::require_random_access() const {
  if (has(AccessMode::sequential)) {
    fail(ErrorClass::unsupported_operation,
         "\"{}\" was opened with MPI_MODE_SEQUENTIAL, so it can only be read or written at the shared pointer",
         storage_->name());
  }
}

}  // namespace starling::io
