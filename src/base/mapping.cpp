#include "base/mapping.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <algorithm>

#include "base/error.hpp"

namespace starling::base {
namespace {

/// A record lock belongs to a process, so it excludes other processes even though they share one open file.
class FileLock {
 public:
  explicit FileLock(const Descriptor& file) : file_(file) {
    while (!set(F_WRLCK)) {
      if (errno != EINTR) fail_system("lock shared memory");
    }
  }
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;
  ~FileLock() { set(F_UNLCK); }

 private:
  /// This avoids lockf, whose range starts at the file position, which any of the processes may move.
  bool set(short type) const {  // NOLINT(modernize-use-nodiscard): unlocking cannot fail.
    flock whole{};
    whole.l_type = type;
    whole.l_whence = SEEK_SET;
    return ::fcntl(file_.get(), F_SETLKW, &whole) == 0;
  }

  const Descriptor& file_;
};

std::uint64_t size_of(const Descriptor& file) {
  struct stat status{};
  checked(::fstat(file.get(), &status), "ask for the size of shared memory");
  return status.st_size;
}

}  // namespace

Descriptor make_memory_file(const char* name) {
  constexpr std::string_view action = "create shared memory";
  Descriptor file(checked(::memfd_create(name, MFD_CLOEXEC), action));
  if (file.get() > STDERR_FILENO) return file;
  // The file got the number of a closed standard stream, and would receive whatever the program prints.
  return Descriptor(checked(::fcntl(file.get(), F_DUPFD_CLOEXEC, STDERR_FILENO + 1), action));
}

std::uint64_t extend_file(const Descriptor& file, std::uint64_t least, std::uint64_t more) {
  if (const std::uint64_t size = size_of(file); more == 0 && size >= least) return size;
  const FileLock lock(file);
  const std::uint64_t start = std::max(size_of(file), least);
  const auto action = [&] {
    return format("make {} bytes of shared memory", grouped(static_cast<std::int64_t>(start + more)));
  };
  // Passing the limit on a file's size would raise SIGXFSZ.
  rlimit limit{};
  if (::getrlimit(RLIMIT_FSIZE, &limit) == 0 && start + more > limit.rlim_cur) {
    fail(ErrorClass::no_mem, "cannot {}: `ulimit -f` is too low", action());
  }
  if (::ftruncate(file.get(), static_cast<off_t>(start + more)) < 0) {
    const int error = errno;
    fail_system(action(), error);
  }
  return start;
}

Mapping::Mapping(const Descriptor& file, std::uint64_t offset, std::size_t size)
    : address_(::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), static_cast<off_t>(offset))),
      size_(size) {
  if (address_ == MAP_FAILED) {
    const int error = errno;
    fail_system(format("map {} bytes of shared memory", grouped(static_cast<std::int64_t>(size))), error);
  }
  // A core dump would otherwise allocate every untouched page to write it. That is the only cost if this fails.
  ::madvise(address_, size, MADV_DONTDUMP);
}

Mapping::~Mapping() { ::munmap(address_, size_); }

}  // namespace starling::base
