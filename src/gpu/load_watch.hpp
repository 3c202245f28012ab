// Tells, at almost no cost, whether the program has loaded a library since MPI was initialised.
//
// The dynamic linker appends each library to a list (struct link_map), so the last entry's link to the next one is null
// until then. That entry must never be freed, and so its library is pinned. A library that the program loaded itself
// must stay free to be unloaded. If such a one is last, nothing is watched, and callers must compare `loads` instead.
#pragma once

#include <link.h>

#include <atomic>
#include <cstdint>
#include <string>

namespace starling::gpu {

class LoadWatch {
 public:
  using End = link_map* const*;

  /// The libraries that are loaded from now until `permanent_end` is called count as Starling's own.
  LoadWatch();

  /// Null if the last library is the program's to unload.
  [[nodiscard]] End permanent_end() const;

  /// Does nothing if the end is null.
  static void watch(End end);

  /// True unless an end is being watched, and no library follows it. The load is atomic because another thread may
  /// be in dlopen.
  [[gnu::always_inline]] static bool may_have_changed() {
    return __atomic_load_n(watched.load(std::memory_order_relaxed), __ATOMIC_RELAXED) != nullptr;
  }

  /// How many libraries the process has ever loaded. This takes one of the dynamic linker's locks.
  static std::uint64_t loads();

 private:
  [[gnu::visibility("hidden")]] static std::atomic<End> watched;

  std::string last_before_;
};

}  // namespace starling::gpu
