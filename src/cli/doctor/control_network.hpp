// The TCP connections over which rank 0 directs the first rank of each other host.
//
// They must work when the network under test does not. So they try every address that rank 0 has, whatever
// STARLING_INTERFACE says, and a failure is returned and never ends the job. They open with the TCP transport's
// handshake, under a secret that goes only through the launcher.
#pragma once

#include <string>
#include <vector>

#include "cli/doctor/connection.hpp"
#include "job/job.hpp"

namespace starling::cli::doctor {

/// The first rank of a host, as rank 0 sees it.
struct Leader {
  int rank;
  std::string host;
  Connection connection;  ///< It is not open for rank 0 itself, or for a leader that has not connected.
};

// Every rank calls exactly one of these three, since each publishes the rank's card.

/// For rank 0. Returns every host's leader, in rank order.
std::vector<Leader> accept_leaders(const job::Job& job, Seconds timeout);

/// For the other leaders. Throws an Error that says what was tried.
Connection connect_to_rank_zero(const job::Job& job, Seconds timeout);

void stay_off_control_network();

}  // namespace starling::cli::doctor
