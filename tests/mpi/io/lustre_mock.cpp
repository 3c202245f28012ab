// A library for LD_PRELOAD that makes the working folder's file system look like Lustre, mounted with the option in
// LUSTRE_MOUNT. As in mount.lustre(8) and llite/file.c, `flock` gives locks that work across hosts, `localflock` gives
// the kernel's own locks, which work only within a host, and `noflock` fails every lock request with ENOSYS. Local
// locks are taken on files in /dev/shm, because each test host has its own /dev/shm. Striping is in
// lustre_layout_mock.cpp.
#include "lustre_mock.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <cstdarg>
#include <cstdlib>
#include <string>
#include <string_view>

namespace {

constexpr int lustre_magic = 0x0BD00BD0;

bool mounted_with(std::string_view option) {
  const char* given = std::getenv("LUSTRE_MOUNT");
  return given && given == option;
}

bool on_lustre(const struct stat& status) {
  static const dev_t device = [] {
    struct stat folder{};
    ::stat(".", &folder);
    return folder.st_dev;
  }();
  return status.st_dev == device;
}

/// For each descriptor, the descriptor of the file in /dev/shm that takes its locks under localflock, or zero.
std::array<std::atomic<int>, 4096> local_lock_files;

/// Returns the descriptor to lock instead of this one, or -1 with errno set.
int descriptor_to_lock(int file) {
  struct stat status{};
  if (::fstat(file, &status) != 0 || !S_ISREG(status.st_mode) || !on_lustre(status) || mounted_with("flock")) {
    return file;
  }
  if (mounted_with("noflock")) {
    errno = ENOSYS;
    return -1;
  }
  if (local_lock_files.at(file) == 0) {
    const auto access = static_cast<int>(::syscall(SYS_fcntl, file, F_GETFL)) & O_ACCMODE;
    local_lock_files[file] =
        ::open(("/dev/shm/locks-" + std::to_string(status.st_ino)).c_str(), access | O_CREAT | O_CLOEXEC, 0600);
  }
  return local_lock_files[file];
}

}  // namespace

bool lustre_mock::is_lustre_file(int file) {
  struct stat status{};
  return ::fstat(file, &status) == 0 && S_ISREG(status.st_mode) && on_lustre(status);
}

#pragma GCC visibility push(default)

// These functions replace those of the C library.
int lustre_fcntl(int file, int command, ...) __asm__("fcntl");
[[gnu::alias("fcntl")]] int lustre_fcntl64(int file, int command, ...) __asm__("fcntl64");
int lustre_flock(int file, int operation) __asm__("flock");
int lustre_close(int file) __asm__("close");
int lustre_fstatfs(int file, struct statfs* answer) __asm__("fstatfs");
int lustre_statfs(const char* name, struct statfs* answer) __asm__("statfs");

int lustre_fcntl(int file, int command, ...) {
  std::va_list arguments;
  va_start(arguments, command);
  void* argument = va_arg(arguments, void*);
  va_end(arguments);
  for (const int locking : {F_GETLK, F_SETLK, F_SETLKW, F_OFD_GETLK, F_OFD_SETLK, F_OFD_SETLKW}) {
    if (command != locking) continue;
    file = descriptor_to_lock(file);
    if (file < 0) return -1;
  }
  return static_cast<int>(::syscall(SYS_fcntl, file, command, argument));
}

int lustre_flock(int file, int operation) {
  file = descriptor_to_lock(file);
  return file < 0 ? -1 : static_cast<int>(::syscall(SYS_flock, file, operation));
}

int lustre_close(int file) {
  if (file >= 0 && file < std::ssize(local_lock_files)) {
    if (const int local_lock_file = local_lock_files[file].exchange(0)) ::syscall(SYS_close, local_lock_file);
  }
  return static_cast<int>(::syscall(SYS_close, file));
}

int lustre_fstatfs(int file, struct statfs* answer) {
  if (::syscall(SYS_fstatfs, file, answer) != 0) return -1;
  if (struct stat status{}; ::fstat(file, &status) == 0 && on_lustre(status)) answer->f_type = lustre_magic;
  return 0;
}

int lustre_statfs(const char* name, struct statfs* answer) {
  if (::syscall(SYS_statfs, name, answer) != 0) return -1;
  if (struct stat status{}; ::stat(name, &status) == 0 && on_lustre(status)) answer->f_type = lustre_magic;
  return 0;
}

#pragma GCC visibility pop
