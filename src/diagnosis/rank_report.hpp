// The words in which a rank says what it is waiting for, and which messages it has not received. They have the markup
// of job/rank_report.hpp, and name processes by their ranks in MPI_COMM_WORLD.
//
// They speak only of the user's calls, communicators and tags. Of the library's own messages they give at most the
// other rank, and the user's call that has caused them.
#pragma once

#include <string>
#include <vector>

#include "progress/wait.hpp"

namespace starling::diagnosis {

/// Whether one of the user's threads is waiting. Only the thread that sleeps on the transports may call these two.
bool user_thread_waits();
/// Each of those threads' call, wait reasons and stack, and the unexpected messages.
std::string describe_waits(const progress::Waiter& sleeper);

/// The same for this thread, whose test has found nothing.
std::string describe_poll(const progress::Describer& test);
/// These two make a briefer report, which a correct program can afford. The first is empty if the test gives no reason.
std::string describe_test_briefly(const progress::Describer& test);
std::string describe_polls_briefly(const std::vector<std::string>& tests);

/// For each of the first few unexpected messages, such words as "a message from rank 0 with tag 8 on MPI_COMM_WORLD
/// (4 bytes)", and then how many more there are. Unlike a report, this includes those of collectives.
std::vector<std::string> describe_unexpected_messages();

}  // namespace starling::diagnosis
