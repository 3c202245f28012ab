// Connected processes: the processes of other jobs that this one knows, through spawn, connect, accept or join.
//
// Each has a local number above the job's ranks. That number means nothing to any other process, so whatever is sent or
// hashed uses a ProcessName instead.
//
// A group retains the connected processes in it. One that nothing retains may be removed, and its number is then
// reused. The table has a lock of its own, under which no other lock is taken.
#pragma once

#include <array>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "job/group.hpp"

namespace starling::job {

/// The size, in bytes, of the largest card that a rank may publish.
inline constexpr std::size_t largest_card = 512;

inline constexpr int max_connected_processes = 1 << 20;

/// A process's global name, which is the same in every job.
struct ProcessName {
  std::uint64_t job = 0;
  std::int64_t rank = 0;

  auto operator<=>(const ProcessName&) const = default;
};

/// What a process sends to another job so that the other job can identify and reach it.
struct ProcessAddress {
  ProcessName name;
  std::uint64_t network_namespace = 0;  ///< See network_namespace.hpp.
  std::int32_t host = 0;                ///< The number of its host within its own job.
  std::uint32_t card_size = 0;
  std::uint64_t family = 0;  ///< See Job.
  std::array<std::byte, largest_card> card{};
};

bool is_connected_process(Process process);

/// Returns the process's local number. A process that is already known keeps its number, and its address is replaced.
Process add_connected_process(const ProcessAddress& address, int job_size);
std::optional<Process> find_connected_process(ProcessName name);
ProcessAddress connected_process_address(Process process);

/// Returns a negative number, which is equal for processes that share a host in their own job. No two jobs share a
/// host.
int host_of_connected_process(Process process);

void retain_connected_process(Process process);
void release_connected_process(Process process);
bool is_retained(Process process);
bool is_retained(ProcessName name);

bool any_connected_process_retained();
std::vector<Process> unretained_connected_processes();
void remove_connected_process(Process process);

}  // namespace starling::job
