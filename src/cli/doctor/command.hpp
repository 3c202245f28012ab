// `starling doctor`: every rank of a job runs this, and rank 0 prints what is found.
//
// The ranks join the job but never start the engine, which runs only in probes (probe.hpp). Rank 0 directs the hosts
// (coordinator.hpp, agent.hpp) over connections of its own (control_network.hpp), and analysis/ judges what they say.
#pragma once

#include <string>

namespace starling::cli::doctor {

struct Options {
  std::string output;  ///< The file for a bug report, if one is wanted.
  int timeout = 20;    ///< In seconds.
  bool all_pairs = false;
};

/// Returns false if this rank is to exit with a failure.
bool run(const Options& options);

/// Runs the process that `starling doctor --probe` is.
[[noreturn]] void run_probe();

}  // namespace starling::cli::doctor
