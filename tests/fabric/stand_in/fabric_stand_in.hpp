// What a test can ask of the stand-in for libfabric, once MPI_Init has loaded it.
//
// The stand-in imitates providers that need hardware, and carries their traffic over the real library's `tcp`. It
// returns the errors that they return, and aborts with a message where they would misbehave. It has only the calls that
// Starling makes. It reads these variables:
//
//   STAND_IN_FABRIC=LIST          the providers that find hardware: verbs, efa, cxi, psm3, opx
//   STAND_IN_FABRIC_CUDA=yes      libfabric was built with CUDA, and so loads and initialises the driver as it starts
//   STAND_IN_FABRIC_VERSION=1.N   libfabric's version; the default is 2.6
//   STAND_IN_ADAPTERS=N           how many devices each provider finds; the default is 1
//   STAND_IN_BROKEN=LIST          the providers and devices whose domains fail to open
//   STAND_IN_LOCKED_KIB=N         what `ulimit -l` is taken to be; the default is no limit
//   STAND_IN_EMULATED=LIST        what efa says that its device lacks: read, write
//   STAND_IN_REMAPPED_ATOMIC=N    the fi_op that cxi's driver has given up for atomics over PCIe
//   STAND_IN_CUT_OFF=silently     no packet leaves, and nothing says so
//   STAND_IN_CUT_OFF=with_errors  no packet leaves, and each send completes with an error
#pragma once

#include <dlfcn.h>

#include <cstdint>
#include <cstdlib>
#include <stdexcept>
#include <string>

namespace fabric_stand_in {

/// Most of these count from the start of the process.
struct Counters {
  std::int64_t registrations = 0;  ///< Of any memory, and only those that succeeded.
  std::int64_t device_registrations = 0;
  std::int64_t open_device_regions = 0;  ///< With those that libfabric's own cache keeps after they are closed.
  std::int64_t pinned_bytes = 0;         ///< Of the host's memory, now.
  std::int64_t receive_queue_bytes = 0;  ///< What the provider would pin for itself, besides.
  std::int64_t injections = 0;
  std::int64_t bytes_sent = 0;  ///< In messages, injected or not.
  std::int64_t bytes_read = 0;  ///< From other processes.
  std::int64_t bytes_written = 0;
  std::int64_t bytes_written_from_device = 0;
  std::int64_t bytes_received_on_device = 0;  ///< By other processes' writes.
  std::int64_t writes = 0;
  std::int64_t reads = 0;
  std::int64_t atomics = 0;
};

/// What can go wrong with a write, a read or an atomic. None of these touches the target.
enum class Fault : std::uint8_t { full_queue, refusal, failed_completion };

/// Some tests also run on the real library.
inline bool is_in_use() { return std::getenv("STAND_IN_FABRIC") != nullptr; }

template <typename Function>
Function* find(const char* name) {
  void* library = ::dlopen("libfabric.so.1", RTLD_NOW | RTLD_NOLOAD);
  void* function = library ? ::dlsym(library, name) : nullptr;
  if (!function) throw std::runtime_error(std::string("no libfabric that has ") + name + " is loaded");
  return reinterpret_cast<Function*>(function);
}

inline Counters counters() { return *find<const Counters*()>("stand_in_counters")(); }

/// Says that other pages are now behind these addresses. The stand-in cannot see that for itself. An adapter would go
/// on using the old pages, so any later use of a region that was registered before is a misuse.
inline void note_new_pages(const void* address, std::size_t size) {
  find<void(const void*, std::size_t)>("stand_in_note_new_pages")(address, size);
}

/// Does for a moment what a real adapter does all the time: it serves other processes' reads and writes. The
/// application learns nothing until it reads its completions. With the real library this does nothing.
inline void run_adapter() {
  static auto* const run = is_in_use() ? find<void()>("stand_in_run_adapter") : nullptr;
  if (run) run();
}

/// Has this process's next attempts at writes, reads and atomics go wrong.
inline void inject_faults(Fault fault, int count) { find<void(Fault, int)>("stand_in_inject_faults")(fault, count); }

/// Has the adapter run ahead of this process: the next reads of a queue that has completions find none. With the real
/// library this does nothing.
inline void delay_completions(int reads) {
  if (is_in_use()) find<void(int)>("stand_in_delay_completions")(reads);
}

/// The provider and the device of the latest domain, such as "verbs mlx5_0".
inline std::string device() { return find<const char*()>("stand_in_device")(); }

}  // namespace fabric_stand_in
