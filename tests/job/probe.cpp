// A rank that uses job.hpp alone, and prints what it has learnt as a line of JSON.
//
//   probe                  joins, exchanges cards with the next rank, and finalises
//   probe abort RANK CODE  that rank aborts once it has joined, and the others wait
//   probe abort-early      aborts without having joined
//   probe exit RANK CODE   that rank exits without finalising, and the others wait
//   probe kill RANK        that rank is killed, and the others wait
//   probe kill-last RANK   that rank is killed a while after the others have finalised
//   probe late             finalises in an exit handler
//   probe children         first forks children that exit, abort and run another probe
#include <sys/stat.h>
#include <sys/wait.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string>

#include "base/error.hpp"
#include "job/job.hpp"

namespace {

using namespace starling;

std::vector<std::byte> card_of(int rank) {
  std::vector<std::byte> card(job::largest_card - rank);
  for (std::size_t index = 0; index < card.size(); ++index) card[index] = static_cast<std::byte>(index + rank);
  return card;
}

void exchange_cards(const job::Job& job) {
  job::publish(card_of(job.rank));
  const int next = (job.rank + 1) % job.size;
  // The next rank may exit first, and a host that has finished gives mpiexec no more cards.
  if (job.launcher != 0 && job.hosts.host_of(job::Process{next}) != job.hosts.host_of(job::Process{job.rank})) return;
  if (job::look_up(job::Process{next}) != card_of(next)) fail(ErrorClass::other, "rank {}'s card is wrong", next);
}

void describe(const job::Job& job) {
  std::string hosts;
  for (int rank = 0; rank < job.size; ++rank) {
    hosts += base::format("{}{}", rank == 0 ? "" : ",", job.hosts.host_of(job::Process{rank}));
  }
  struct stat memory{};
  base::checked(::fstat(job.memory.get(), &memory), "examine the host's memory");
  const std::string line =
      base::format(R"({{"rank":{},"size":{},"id":{},"application":{},"hosts":[{}],"oversubscribed":{},"memory":{}}})",
                   job.rank, job.size, job.id, job.application, hosts, job.oversubscribed, memory.st_ino);
  std::puts(line.c_str());
  std::fflush(stdout);
}

void fork_children(const char* program) {
  for (int kind = 0; kind < 3; ++kind) {
    if (::fork() == 0) {
      job::report_finalized();
      if (kind == 1) job::abort(9, "a child gives up");
      if (kind == 2) ::execl(program, program, nullptr);
      std::exit(0);
    }
    ::wait(nullptr);
  }
}

void run(const std::vector<std::string>& words) {
  const std::string mode = words.size() > 1 ? words[1] : "";
  if (mode == "abort-early") job::abort(5, "too early");
  if (mode == "late") std::atexit(job::report_finalized);
  const job::Job& job = job::current();
  job::report_initialized();
  if (mode == "children") fork_children(words[0].c_str());
  exchange_cards(job);

  if (mode == "kill-last") {
    if (job.rank != std::stoi(words[2])) return job::report_finalized();
    ::usleep(300'000);
    std::raise(SIGKILL);
  }
  if (words.size() > 2) {
    if (job.rank != std::stoi(words[2])) {
      ::sleep(60);
      std::_Exit(99);
    }
    if (mode == "kill") std::raise(SIGKILL);
    if (mode == "abort") job::abort(std::stoi(words[3]), "the probe gives up");
    std::exit(std::stoi(words[3]));
  }
  describe(job);
  if (mode != "late") job::report_finalized();
}

}  // namespace

int main(int count, char** words) {
  try {
    run({words, words + count});
  } catch (const std::exception& failure) {
    job::abort(1, failure.what());
  }
}
