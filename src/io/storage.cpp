#include "io/storage.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <array>
#include <climits>

#include "base/error.hpp"
#include "base/shortage.hpp"

namespace starling::io {
namespace {

ErrorClass class_of(int error_number) {
  switch (error_number) {
    case ENOENT:
      return ErrorClass::no_such_file;
    case EEXIST:
      return ErrorClass::file_exists;
    case EACCES:
    case EPERM:
      return ErrorClass::access;
    case EROFS:
      return ErrorClass::read_only;
    case ENOSPC:
      return ErrorClass::no_space;
    case EDQUOT:
      return ErrorClass::quota;
    case EISDIR:
    case ELOOP:
    case ENAMETOOLONG:
    case ENOTDIR:
      return ErrorClass::bad_file;
    case EBUSY:
    case ETXTBSY:
      return ErrorClass::file_in_use;
    case ENOMEM:
      return ErrorClass::no_mem;
    default:
      return ErrorClass::io;
  }
}

[[noreturn]] void fail_to(const char* action, const std::string& name, int error_number = errno) {
  fail(class_of(error_number), "cannot {} \"{}\": {}", action, name, base::explain(error_number));
}

auto uninterrupted(auto call) {
  while (true) {
    if (const auto result = call(); result >= 0 || errno != EINTR) return result;
  }
}

auto must(const char* action, const std::string& name, auto call) {
  const auto result = uninterrupted(call);
  if (result < 0) fail_to(action, name);
  return result;
}

}  // namespace

Storage::Storage(std::string name, int flags, mode_t permissions)
    : name_(std::move(name)),
      descriptor_(must("open", name_, [&] { return ::open(name_.c_str(), flags | O_CLOEXEC, permissions); })) {
  struct stat facts{};
  must("examine", name_, [&] { return ::fstat(descriptor_.get(), &facts); });
  if (S_ISDIR(facts.st_mode)) fail_to("open", name_, EISDIR);
}

Bytes Storage::read(Bytes offset, std::span<std::byte> room) const {
  Bytes done = 0;
  while (done < std::ssize(room)) {
    const auto rest = room.subspan(done);
    const Bytes size =
        must("read", name_, [&] { return ::pread(descriptor_.get(), rest.data(), rest.size(), offset + done); });
    if (size == 0) break;
    done += size;
  }
  return done;
}

void Storage::write(Bytes offset, std::span<const std::byte> data) {
  while (!data.empty()) {
    const Bytes size =
        must("write to", name_, [&] { return ::pwrite(descriptor_.get(), data.data(), data.size(), offset); });
    if (size == 0) fail_to("write to", name_, ENOSPC);
    changed_ = true;
    offset += size;
    data = data.subspan(size);
  }
}

// Unlike fstat, this knows a block device's size. No transfer uses the descriptor's own position.
Bytes Storage::size() const {
  return must("find the size of", name_, [&] { return ::lseek(descriptor_.get(), 0, SEEK_END); });
}

void Storage::resize(Bytes size) {
  must("resize", name_, [&] { return ::ftruncate(descriptor_.get(), size); });
  changed_ = true;
}

void Storage::preallocate(Bytes size) {
  if (size == 0) return;
  must("allocate space for", name_, [&] {
    int error = ::posix_fallocate(descriptor_.get(), 0, size);
    // Where a file system cannot allocate, the C library writes to each block, and first reads those that exist. So in
    // a file that is open only for writing, it can provide just what lies beyond the end.
    if (error == EBADF) {
      const Bytes end = this->size();
      error = end < size ? ::posix_fallocate(descriptor_.get(), end, size - end) : 0;
    }
    errno = error;
    return error == 0 ? 0 : -1;
  });
  changed_ = true;
}

void Storage::flush() {
  if (!changed_.exchange(false)) return;
  // EINVAL is from a special file, which has nothing to flush.
  if (uninterrupted([&] { return ::fdatasync(descriptor_.get()); }) == 0 || errno == EINVAL) return;
  changed_ = true;
  fail_to("flush", name_);
}

Storage::RangeLock::RangeLock(Storage& storage, Direction direction, Range range)
    : among_threads_(storage.mutex_), storage_(storage), range_(range) {
  must("lock", storage.name_, [&] { return set(direction == Direction::write ? F_WRLCK : F_RDLCK); });
}

Storage::RangeLock::~RangeLock() {
  uninterrupted([&] { return set(F_UNLCK); });
}

// The older kind of lock belongs to the process, and is lost when it closes any descriptor for the same file.
int Storage::RangeLock::set(short type) const {
  struct flock request{};
  request.l_type = type;
  request.l_whence = SEEK_SET;
  request.l_start = range_.start;
  request.l_len = range_.size();
  return ::fcntl(storage_.descriptor_.get(), F_OFD_SETLKW, &request);
}

void remove_file(const std::string& name) {
  must("delete", name, [&] { return ::unlink(name.c_str()); });
}

std::string absolute_name(const std::string& name) {
  if (name.starts_with('/')) return name;
  std::array<char, PATH_MAX> folder{};
  if (!::getcwd(folder.data(), folder.size())) fail_to("find the folder of", name);
  return base::format("{}/{}", folder.data(), name);
}

}  // namespace starling::io
