// Gathers the snapshots of a job's recordings, and writes its profile and its trace. docs/profiling.md has the formats.
//
// A job that reaches MPI_Finalize collects at its first surviving rank. Otherwise the process that supervises the job
// collects, once the ranks have gone or before it ends them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "recording/snapshot.hpp"

namespace starling::recording {

class Collector {
 public:
  explicit Collector(int job_size) : job_size_(job_size) {}

  /// Takes any number of snapshots, one after another. Of several jobs in a row, only the one with the highest id
  /// counts.
  void add(std::string_view snapshots);

  /// Writes the files, unless the job has done that itself, and forgets the snapshots. Returns what the user must be
  /// told, in sentences.
  std::vector<std::string> write(void (*find_source_lines)(Recordings&));

 private:
  int job_size_;
  std::uint64_t job_ = 0;
  bool written_ = false;
  Recordings recordings_;
};

}  // namespace starling::recording
