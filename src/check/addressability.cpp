#include "check/addressability.hpp"

#include <dlfcn.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>
#include <unwind.h>
#include <valgrind/memcheck.h>

#include <cerrno>

#include "base/text.hpp"
#include "check/byte_runs.hpp"

namespace starling::check {
namespace {

struct BadByte {
  std::uintptr_t address;
  const char* why;
};

class MemoryProbe {
 public:
  std::optional<BadByte> first_bad_byte(ByteInterval bytes) {
    using RegionIsPoisoned = void* (*)(void* start, std::size_t size);
    static const auto is_poisoned =
        reinterpret_cast<RegionIsPoisoned>(::dlsym(RTLD_DEFAULT, "__asan_region_is_poisoned"));
    void* const start = reinterpret_cast<void*>(bytes.start);
    const std::size_t size = bytes.end - bytes.start;

    if (RUNNING_ON_VALGRIND) {
      VALGRIND_DISABLE_ERROR_REPORTING;  // The bytes may include a datatype's gaps.
      const std::uintptr_t bad = VALGRIND_CHECK_MEM_IS_ADDRESSABLE(start, size);
      VALGRIND_ENABLE_ERROR_REPORTING;
      if (bad == 0) return std::nullopt;
      return BadByte{bad, "is too small or has been freed, according to Memcheck"};
    }
    const std::optional<std::uintptr_t> unmapped = first_unmapped(bytes);
    const std::size_t mapped_size = unmapped.value_or(bytes.end) - bytes.start;
    if (const void* bad = is_poisoned ? is_poisoned(start, mapped_size) : nullptr) {
      return BadByte{reinterpret_cast<std::uintptr_t>(bad),
                     "is too small or has been freed, according to AddressSanitizer"};
    }
    if (unmapped) return BadByte{*unmapped, "is not mapped"};
    return std::nullopt;
  }

 private:
  /// With MS_ASYNC, msync does nothing but look for holes.
  static bool is_mapped(std::uintptr_t first_page, std::uintptr_t end) {
    return ::msync(reinterpret_cast<void*>(first_page), end - first_page, MS_ASYNC) == 0 || errno != ENOMEM;
  }

  std::optional<std::uintptr_t> first_unmapped(ByteInterval bytes) {
    static const auto page = static_cast<std::uintptr_t>(::sysconf(_SC_PAGESIZE));
    if (bytes.start >= mapped_.start && bytes.end <= mapped_.end) return std::nullopt;
    ByteInterval pages{bytes.start / page * page, (bytes.end + page - 1) / page * page};
    if (is_mapped(pages.start, pages.end)) {
      mapped_ = pages;
      return std::nullopt;
    }
    while (pages.end - pages.start > page) {
      const std::uintptr_t middle = pages.start + (pages.end - pages.start) / page / 2 * page;
      (is_mapped(pages.start, middle) ? pages.start : pages.end) = middle;
    }
    return std::max(pages.start, bytes.start);
  }

  ByteInterval mapped_{};  ///< The pages that were last found to be mapped.
};

/// Empty if the C library cannot tell.
ByteInterval own_stack() {
  constinit thread_local std::optional<ByteInterval> stack;
  if (stack) return *stack;
  void* lowest = nullptr;
  std::size_t size = 0;
  if (pthread_attr_t attributes; ::pthread_getattr_np(::pthread_self(), &attributes) == 0) {
    ::pthread_attr_getstack(&attributes, &lowest, &size);
    ::pthread_attr_destroy(&attributes);
  }
  const auto start = reinterpret_cast<std::uintptr_t>(lowest);
  return stack.emplace(ByteInterval{start, start + size});
}

/// The stack pointer of the function that has made the call, or zero if its frame is not found.
std::uintptr_t stack_pointer_at(const base::CallSite& site) {
  struct FrameSearch {
    std::uintptr_t return_address;
    std::uintptr_t stack_pointer;
  } search{reinterpret_cast<std::uintptr_t>(site.return_address), 0};
  const auto visit = [](_Unwind_Context* frame, void* data) {
    auto& state = *static_cast<FrameSearch*>(data);
    if (::_Unwind_GetIP(frame) != state.return_address) return _URC_NO_REASON;
    state.stack_pointer = ::_Unwind_GetCFA(frame);
    return _URC_END_OF_STACK;
  };
  ::_Unwind_Backtrace(visit, &search);
  return search.stack_pointer;
}

}  // namespace

std::optional<std::string> find_unaddressable(std::span<const Buffer> buffers) {
  MemoryProbe probe;
  for (const Buffer& buffer : buffers) {
    if (buffer.size() == 0 || buffer.device) continue;
    // The bounds of a buffer at MPI_BOTTOM can span most of the address space.
    if (buffer.address != 0 && !probe.first_bad_byte(bounds_of(buffer))) continue;
    std::optional<BadByte> bad;
    for_each_run(buffer, buffer.size(), most_runs, [&](ByteInterval run) {
      bad = probe.first_bad_byte(run);
      return !bad;
    });
    if (!bad) continue;
    if (buffer.address == 0) return base::format("{}, at address {:#x}", bad->why, bad->address);
    const auto offset = static_cast<Bytes>(bad->address - buffer.address);
    const std::string block = buffers.size() > 1 ? base::format(" of block {}", &buffer - buffers.data()) : "";
    return base::format("{}, from byte {}{}", bad->why, base::grouped(offset), block);
  }
  return std::nullopt;
}

StackVariable::StackVariable(std::uintptr_t address) : address_(address) {
  const ByteInterval stack = own_stack();
  const auto frame = reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
  if (stack.start <= frame && frame < address && address < stack.end) stack_end_ = stack.end;
}

bool StackVariable::has_gone(const base::CallSite& site) const {
  if (stack_end_ == 0 || !site.return_address || stack_end_ != own_stack().end) return false;
  const std::uintptr_t stack_pointer = stack_pointer_at(site);
  return address_ < stack_pointer && stack_pointer < stack_end_;
}

}  // namespace starling::check
