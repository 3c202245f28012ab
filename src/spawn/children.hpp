// The copies of mpiexec that this process starts, one for each job that it spawns.
//
// They write to its standard output and error. If it exits with MPI finalised, it first waits for them, and so its own
// launcher does too. The failure of one from which it had not disconnected becomes its own.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "job/guests.hpp"

namespace starling::spawn {

class Child {
 public:
  /// Starts the mpiexec that belongs to this library. An Error of class spawn if it cannot.
  Child(std::vector<std::string> arguments, const std::vector<std::string>& environment);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  /// It runs on, and is reaped later.
  ~Child();

  void connected_to(job::Name leader) { leader_ = leader; }

  /// Nothing while it runs.
  std::optional<int> exit_code();

 private:
  pid_t process_ = 0;  ///< Zero once it has been reaped.
  std::optional<job::Name> leader_;
};

/// Follows MPI_Comm_disconnect. A job whose leader no group holds any more is on its own from then on.
void note_disconnections();

/// Those that have ended.
void reap_children();

}  // namespace starling::spawn
