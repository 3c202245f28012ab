// This layer's one singleton: the process's job, its launcher, and the processes of other jobs that it knows.
//
// It is made on first use. It is never destroyed, because a program may call MPI from its exit handlers and
// destructors, and because a process stays in its job until it exits, across any number of sessions. Other layers reach
// it through job.hpp, supervision.hpp and connected_processes.hpp.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>

#include "base/descriptor.hpp"
#include "base/singleton.hpp"
#include "job/connected_process_table.hpp"
#include "job/launcher.hpp"
#include "job/supervisor_connection.hpp"

namespace starling::job {

struct Membership {
  Job job;
  std::unique_ptr<Launcher> launcher;
  bool join_attempted = false;  ///< An abort must not try again, since a launcher may not accept a second handshake.
  std::atomic<bool> complete = false;
  std::mutex joining;  ///< Any thread may be the first to start a session.

  // The sockets are not members of `launcher`, because they stay open until the process exits, even if joining fails
  // halfway: a launcher takes a closed socket for the end of the rank. A fork handler closes them in a child.
  SupervisorConnection supervisor;
  base::Descriptor pmi_socket;

  ConnectedProcessTable connected_processes;
};

inline Membership& membership() { return base::singleton<Membership>(); }

}  // namespace starling::job
