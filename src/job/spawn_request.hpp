// Spawning in a job that tolerates failures. A job must not depend on the rank that spawned it, or on that rank's host,
// so the rank asks the first mpiexec to start it. See launcher/family/family.hpp.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace starling::job {

/// The limit on an encoded request, in bytes. It is above the kernel's limit on what a program can be given.
inline constexpr std::size_t largest_spawn_request = 16 << 20;

struct SpawnRequest {
  std::uint64_t job = 0;               ///< The id that the new job is to have.
  std::vector<std::string> arguments;  ///< Those of mpiexec. A program with no hosts goes in the slots of dead ranks.

  // The new ranks have these from the rank that asks.
  std::vector<std::string> environment;
  std::string folder;
  int file_mask = 0;

  [[nodiscard]] std::string encode() const;
  /// Throws an Error if the bytes are not from encode().
  static SpawnRequest decode(std::string_view bytes);

  bool operator==(const SpawnRequest&) const = default;
};

/// There is no reply. If the job cannot start, there is a notice (failures.hpp) that one of its ranks has failed.
void request_spawn(const SpawnRequest& request);

/// Has a spawned job ended, without a report and without effect on the exit code. Any rank of the family may ask, and
/// an id that names no running job is ignored.
void cancel_spawn(std::uint64_t job);

}  // namespace starling::job
