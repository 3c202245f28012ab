// The part of the Lustre mock that gives files layouts. The file system has eight OSTs. Its default layout is four
// stripes of 64 KiB, except that a file whose name ends in ".pfl" gets a composite one.
//
// The rules are those of Lustre's source: md_should_create for when a file gets the default layout, mdt_open.c for
// setting a layout only once, lod_verify_v1v3 for what is valid, ll_lov_setstripe for what the ioctl writes back, and
// ll_getxattr_lov for the attribute. The records are built field by field, so they share no definition with Starling.
//
// A file's layout is kept in a real extended attribute, which all hosts see. That is empty while the file has no
// objects, and missing if the file has the plain default.
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <cerrno>
#include <cstdarg>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

#include "lustre_mock.hpp"

namespace {

constexpr int ost_count = 8;
constexpr int delay_create = O_NOCTTY | O_ASYNC;
constexpr std::uint32_t kibibytes_64 = 1 << 16;
constexpr std::uint32_t magic_v1 = 0x0BD10BD0;
constexpr std::uint32_t magic_v3 = 0x0BD30BD0;
constexpr std::uint32_t magic_composite = 0x0BD60BD0;
constexpr std::uint32_t raid0 = 1;
constexpr std::uint32_t on_mdt = 0x100;
constexpr std::uint16_t minus_one = 0xffff;
constexpr const char* store = "user.lustre_mock";

template <typename... Fields>
std::string packed(Fields... fields) {
  std::string record;
  (record.append(reinterpret_cast<const char*>(&fields), sizeof fields), ...);
  return record;
}

template <typename T>
T field(const void* record, std::size_t offset) {
  T value;
  std::memcpy(&value, static_cast<const char*>(record) + offset, sizeof value);
  return value;
}

/// A negative `first_ost` leaves out the objects.
std::string plain_layout(std::uint32_t magic, std::uint32_t pattern, std::uint32_t size, std::uint16_t count,
                         int first_ost) {
  std::string record = packed(magic, pattern) + std::string(16, '\1') + packed(size, count, minus_one);
  if (magic == magic_v3) record += std::string("flash").append(11, '\0');
  for (int stripe = 0; first_ost >= 0 && stripe < count; ++stripe) {
    record += std::string(20, '\2') + packed((first_ost + stripe) % ost_count);
  }
  return record;
}

std::string default_layout() { return plain_layout(magic_v1, raid0, kibibytes_64, 4, 1); }

/// The first 64 KiB are on the metadata server. Up to 384 KiB there are two stripes of 64 KiB, and from there on three
/// of 192 KiB in a pool, which extend themselves. A second mirror has one stripe.
std::string composite_layout() {
  struct Component {
    std::uint32_t flags;
    std::uint64_t start;
    std::uint64_t end;
    std::string layout;
  };
  constexpr std::uint32_t instantiated = 0x10;
  constexpr std::uint32_t extension = 0x40;
  constexpr std::uint64_t block = kibibytes_64;
  constexpr std::uint64_t end_of_file = ~std::uint64_t{0};
  const std::vector<Component> components{
      {instantiated, 0, block, plain_layout(magic_v1, on_mdt, block, 0, -1)},
      {0, block, 6 * block, plain_layout(magic_v1, raid0, block, 2, -1)},
      {instantiated, 6 * block, 9 * block, plain_layout(magic_v3, raid0, 3 * block, 3, 5)},
      {extension, 9 * block, end_of_file, plain_layout(magic_v1, raid0, 1024 * block, 0, -1)},
      {instantiated, 0, end_of_file, plain_layout(magic_v1, raid0, 16 * block, 1, 0)}};
  const auto count = static_cast<std::uint16_t>(components.size());
  auto offset = static_cast<std::uint32_t>(32 + 48 * count);
  std::string entries;
  std::string layouts;
  for (std::uint32_t id = 0; const auto& [flags, start, end, layout] : components) {
    const auto size = static_cast<std::uint32_t>(layout.size());
    entries += packed(++id, flags, start, end, offset, size) + std::string(16, '\0');
    layouts += layout;
    offset += size;
  }
  return packed(magic_composite, offset, std::uint32_t{1}, std::uint16_t{1}, count, std::uint16_t{1}) +
         std::string(14, '\0') + entries + layouts;
}

int save(int file, const std::string& layout) { return ::fsetxattr(file, store, layout.data(), layout.size(), 0); }

std::string load(int file) {
  std::string layout(1024, '\0');
  const long size = ::syscall(SYS_fgetxattr, file, store, layout.data(), layout.size());
  return size < 0 ? default_layout() : layout.substr(0, size);
}

int fail_with(int error) {
  errno = error;
  return -1;
}

int set_stripe(int file, void* request) {
  const auto pattern = field<std::uint32_t>(request, 4);
  const auto size = field<std::uint32_t>(request, 24);
  const auto count = field<std::uint16_t>(request, 28);
  const auto first_ost = field<std::uint16_t>(request, 30);
  if (field<std::uint32_t>(request, 0) != magic_v1) return fail_with(EINVAL);
  if (!load(file).empty()) return fail_with(EEXIST);
  if (pattern > raid0 || size % kibibytes_64 != 0 || (first_ost != minus_one && first_ost >= ost_count)) {
    return fail_with(EINVAL);
  }
  const std::uint16_t stripes = count == 0 ? 4 : count > ost_count ? ost_count : count;
  const std::string layout =
      plain_layout(magic_v1, raid0, size == 0 ? kibibytes_64 : size, stripes, first_ost == minus_one ? 1 : first_ost);
  std::memcpy(request, layout.data(), 32);
  return save(file, layout);
}

}  // namespace

#pragma GCC visibility push(default)

lustre_mock::WriteObserver* lustre_mock_write_observer = nullptr;

// These functions replace those of the C library.
int lustre_open(const char* name, int flags, ...) __asm__("open");
[[gnu::alias("open")]] int lustre_open64(const char* name, int flags, ...) __asm__("open64");
int lustre_ioctl(int file, unsigned long request, ...) __asm__("ioctl");
ssize_t lustre_fgetxattr(int file, const char* name, void* value, std::size_t size) __asm__("fgetxattr");
ssize_t lustre_pwrite(int file, const void* data, std::size_t size, off_t offset) __asm__("pwrite");

int lustre_open(const char* name, int flags, ...) {
  std::va_list arguments;
  va_start(arguments, flags);
  const mode_t permissions = (flags & O_CREAT) != 0 || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(arguments, mode_t) : 0;
  va_end(arguments);
  const bool is_new = (flags & O_CREAT) != 0 && ::access(name, F_OK) != 0;
  const auto file = static_cast<int>(::syscall(SYS_openat, AT_FDCWD, name, flags, permissions));
  if (file < 0 || !lustre_mock::is_lustre_file(file)) return file;
  if ((flags & delay_create) == delay_create || (flags & O_ACCMODE) == O_RDONLY) {
    if (is_new) save(file, "");
  } else if (is_new || load(file).empty()) {
    save(file, std::string_view(name).ends_with(".pfl") ? composite_layout() : default_layout());
  }
  return file;
}

int lustre_ioctl(int file, unsigned long request, ...) {
  std::va_list arguments;
  va_start(arguments, request);
  void* argument = va_arg(arguments, void*);
  va_end(arguments);
  if (request == _IOW('f', 154, long) && lustre_mock::is_lustre_file(file)) return set_stripe(file, argument);
  return static_cast<int>(::syscall(SYS_ioctl, file, request, argument));
}

ssize_t lustre_fgetxattr(int file, const char* name, void* value, std::size_t size) {
  if (name != std::string_view("lustre.lov") || !lustre_mock::is_lustre_file(file)) {
    return ::syscall(SYS_fgetxattr, file, name, value, size);
  }
  const std::string layout = load(file);
  if (layout.empty()) return fail_with(ENODATA);
  if (size > 0 && size < layout.size()) return fail_with(ERANGE);
  layout.copy(static_cast<char*>(value), size);
  return std::ssize(layout);
}

ssize_t lustre_pwrite(int file, const void* data, std::size_t size, off_t offset) {
  if (lustre_mock_write_observer && lustre_mock::is_lustre_file(file)) lustre_mock_write_observer(offset, size);
  return ::syscall(SYS_pwrite64, file, data, size, offset);
}

#pragma GCC visibility pop
