// The interface to whichever launcher started this process. job.hpp says what each call means.
#pragma once

#include <memory>

#include "job/job.hpp"

namespace starling::job {

class Launcher {
 public:
  Launcher() = default;
  Launcher(const Launcher&) = delete;
  Launcher& operator=(const Launcher&) = delete;
  virtual ~Launcher() = default;

  /// Fills in the parts of the job that need the other ranks. An abort does not wait for this step.
  virtual void complete(Job& /*job*/) {}

  virtual void publish(std::span<const std::byte> card) = 0;
  virtual std::vector<std::byte> look_up(Process process) = 0;
  virtual void report_initialized(Model model) = 0;
  virtual void report_finalized() = 0;

  /// Asks the launcher to end the job. Returns true if the reason has been or will be printed.
  virtual bool abort(int exit_code, std::string_view reason) = 0;

  /// Gives the launcher the end of its report of this rank's death. Returns false if it has no use for that. A signal
  /// handler calls this.
  virtual bool report_crash(std::string_view /*stack*/) noexcept { return false; }

  /// Called when the process exits, after the program's exit handlers and destructors have run.
  virtual void leave() {}
};

/// Prints "starling: TEXT" on this process's standard error.
void print_message(std::string_view text);
/// Prints "starling: rank R: REASON" there.
void print_reason(std::string_view reason);

/// Each kind of launcher has a function that fills in the job and returns the launcher, or returns null if no launcher
/// of that kind started this process.
std::unique_ptr<Launcher> join_mpiexec(Job& job);

/// Joins the job of any launcher that serves PMI or PMIx. It fails if this process is one of several tasks that have
/// neither.
std::unique_ptr<Launcher> join_foreign(Job& job);

/// Makes this process a job of one.
std::unique_ptr<Launcher> join_alone(Job& job);

/// For a program of Starling's that brings its own launcher. It must come before any call of job.hpp.
void join_with(std::unique_ptr<Launcher> own_launcher, Job job);

}  // namespace starling::job
