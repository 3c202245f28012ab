#include "transport/fabric/memory_check.hpp"

#include <sys/uio.h>
#include <valgrind/valgrind.h>

#include <array>
#include <cerrno>
#include <climits>

#include "base/mapping.hpp"
#include "base/memory_advice.hpp"

namespace starling::transport::fabric {

bool MemoryCheck::allows(BufferAccess access, std::span<const std::byte> buffer) {
  const auto page = static_cast<std::size_t>(::sysconf(_SC_PAGESIZE));
  // madvise is much faster than the copy below, but its failure proves nothing, since Linux before 5.14 lacks this
  // advice.
  const std::size_t into_page = reinterpret_cast<std::uintptr_t>(buffer.data()) % page;
  const int populate = access == BufferAccess::write ? MADV_POPULATE_WRITE : MADV_POPULATE_READ;
  if (::madvise(const_cast<std::byte*>(buffer.data()) - into_page, into_page + buffer.size(), populate) == 0) {
    return true;
  }

  if (!file_) file_ = base::make_memory_file("starling-check");
  std::array<iovec, IOV_MAX> bytes;
  for (std::size_t offset = 0; offset < buffer.size();) {
    int count = 0;
    for (; count < IOV_MAX && offset < buffer.size(); ++count) {
      bytes[count] = {const_cast<std::byte*>(&buffer[offset]), 1};
      offset += page - reinterpret_cast<std::uintptr_t>(&buffer[offset]) % page;
    }
    VALGRIND_DISABLE_ERROR_REPORTING;  // A receive buffer need not be initialised.
    ssize_t copied = ::pwritev(file_.get(), bytes.data(), count, 0);
    if (copied == count && access == BufferAccess::write) copied = ::preadv(file_.get(), bytes.data(), count, 0);
    VALGRIND_ENABLE_ERROR_REPORTING;
    if (copied < 0 ? errno == EFAULT : copied < count) return false;
  }
  return true;
}

}  // namespace starling::transport::fabric
