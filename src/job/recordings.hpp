// How a job that does not reach MPI_Finalize still leaves its profile and trace. Each rank deposits the file of its
// recording (recording/layout.hpp) with its supervisor, which sends a snapshot towards the root when the rank has gone.
// A launcher that is not Starling's kills the supervisors with the ranks, so there the root first asks for all of them.
#pragma once

#include <chrono>
#include <cstddef>

#include "base/descriptor.hpp"

namespace starling::job {

/// A snapshot must fit in one message between supervisors, or between mpiexec's daemons.
inline constexpr std::size_t largest_snapshot = 60 << 20;

/// How long the end of a job is put off for its files to be written.
inline constexpr std::chrono::seconds time_for_recordings{30};

/// The descriptor must last as long as the process.
void deposit_recording(const base::Descriptor& file);

/// For a rank that is about to end a job that has no mpiexec, or that is the whole job. It returns once the files have
/// been written, and at once if the rank has no recording.
void save_recordings();

}  // namespace starling::job
