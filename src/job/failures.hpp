// What the launcher says about processes that have ended, in a job that tolerates failures (mpiexec --with-ft).
//
// The launcher is a perfect failure detector: a process that it names is dead, or fenced so that it can never speak
// again. Every rank gets each notice once, though two hosts may get them in different orders.
#pragma once

#include <atomic>
#include <cstdint>
#include <string_view>

#include "job/connected_processes.hpp"
#include "job/group.hpp"

namespace starling::job {

/// Whether the job goes on when a rank dies. Otherwise there are no notices.
bool tolerates_failures();

enum class Fate : std::uint8_t { failed, finalized };

struct Notice {
  ProcessName process;
  Fate fate;
};

inline constinit const std::atomic<std::uint32_t> no_notices = 0;
/// Use `notice_count()`.
[[gnu::visibility("hidden")]] inline constinit const std::atomic<std::uint32_t>* notice_counter = &no_notices;

/// How many notices this host has had. A rank that sleeps is woken through supervisor_descriptor() when it grows.
inline std::uint32_t notice_count() { return notice_counter->load(std::memory_order_acquire); }

/// The index is less than notice_count().
Notice notice(std::uint32_t index);

/// Whether there is a notice about the process. It needs no progress, so a spin loop may ask. It takes no lock, except
/// that of the table of connected processes for one of those.
bool has_ended(Process process);

/// Tells the launcher that a link to the process is broken. Its verdict comes as a notice, or as the end of the job.
void report_unreachable(Process process, std::string_view cause);

}  // namespace starling::job
