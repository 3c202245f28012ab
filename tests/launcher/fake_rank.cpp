// Stands in for an MPI program: `fake_rank STEP...` takes the steps in order. "R:STEP" is only for rank R.
#include <poll.h>
#include <sys/wait.h>

#include <atomic>
#include <cinttypes>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string>

#include "base/channel.hpp"
#include "base/error.hpp"
#include "base/mapping.hpp"
#include "base/system_file.hpp"
#include "job/failures.hpp"
#include "job/job.hpp"
#include "job/protocol.hpp"

namespace starling {
namespace {

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}

/// A barrier, which works only if all ranks have the same memory, and it started as zeros.
void barrier() {
  static const base::Mapping memory(job::current().memory, sizeof(int));
  static int expected = 0;
  const std::atomic_ref arrivals(*static_cast<int*>(memory.address()));
  expected += job::current().size;
  // Hundreds of ranks that all polled every millisecond would leave no CPU for starting the rest.
  for (++arrivals; arrivals < expected;) ::usleep(500 * job::current().size);
}

/// Sends a claim without the library's own checks, and prints whether it was answered.
void send_raw_claim(const job::RankMessage& claim) {
  const auto launcher = base::Channel::connect(variable(job::launcher_variable));
  launcher.send(claim, base::Channel::Wait::yes);
  job::ClaimReply reply;
  const bool all_replied = launcher.receive(reply, base::Channel::Wait::yes) == base::Channel::ReceiveResult::message;
  std::puts(all_replied ? "answered" : "refused");
}

/// A child that has an exit handler call MPI_Finalize, as some bindings do.
void fork_and_finalize() {
  if (::fork() == 0) {
    job::report_finalized();
    std::exit(0);
  }
  ::wait(nullptr);
}

void say_signal(int /*signal*/) {
  constexpr std::string_view line = "signalled\n";
  if (::write(STDOUT_FILENO, line.data(), line.size()) < 0) ::_exit(1);
}

/// Sleeps until there is a notice about the rank, as the library does, and prints it.
void await_notice(int rank) {
  const job::Process process{rank};
  for (std::uint32_t index = 0;; ++index) {
    while (job::take_supervisor_requests(), job::notice_count() == index) {
      pollfd wake_up{job::supervisor_descriptor(), POLLIN, 0};
      ::poll(&wake_up, 1, -1);
    }
    const job::Notice notice = job::notice(index);
    if (notice.process != job::name_of(process)) continue;
    const char* fate = notice.fate == job::Fate::failed ? "failed" : "finalized";
    std::printf("%d %s\n", rank, job::has_ended(process) ? fate : "has a notice but has not ended");
    return;
  }
}

bool take_failure_step(std::string_view step, int number) {
  if (step == "await") {
    await_notice(number);
  } else if (step == "tolerant") {
    std::puts(job::tolerates_failures() ? "tolerant" : "not tolerant");
  } else if (step == "session") {
    job::report_initialized(job::Model::session);
  } else if (step == "disconnect") {
    ::close(job::supervisor_descriptor());
  } else if (step == "unreachable") {
    job::report_unreachable(job::Process{number}, "the cable is cut");
  } else if (step == "miss") {
    try {
      job::look_up(job::Process{number});
    } catch (const base::Error& error) {
      return error.error_class() == ErrorClass::proc_failed && job::has_ended(job::Process{number});
    }
    return false;
  } else {
    return false;
  }
  return true;
}

bool take_job_step(std::string_view step, int number) {
  if (step == "init") {
    job::report_initialized();
  } else if (step == "finalize") {
    job::report_finalized();
  } else if (step == "abort") {
    job::abort(number, "it gives up");
  } else if (step == "barrier") {
    barrier();
  } else if (step == "describe") {
    const job::Job& job = job::current();
    std::printf("rank %d of %d in application %d\n", job.rank, job.size, job.application);
  } else if (step == "id") {
    std::printf("%" PRIx64 "\n", job::current().id);
  } else if (step == "oversubscribed") {
    std::puts(job::current().oversubscribed ? "oversubscribed" : "not oversubscribed");
  } else if (step == "publish") {
    const std::string card = "card of " + std::to_string(job::current().rank);
    job::publish(std::as_bytes(std::span(card)));
  } else if (step == "look-up") {
    const std::vector<std::byte> card = job::look_up(job::Process{number});
    std::printf("%.*s\n", static_cast<int>(card.size()), reinterpret_cast<const char*>(card.data()));
  } else if (step == "hosts") {
    for (int rank = 0; rank < job::current().size; ++rank) {
      std::printf("%d", job::current().hosts.host_of(job::Process{rank}));
    }
    std::puts("");
  } else if (step == "claim") {
    send_raw_claim({.value = number});
  } else if (step == "claim-as-version") {
    send_raw_claim({.version = static_cast<std::uint32_t>(number)});
  } else {
    return false;
  }
  return true;
}

bool take_unix_step(std::string_view step, const std::string& value, int number) {
  if (step == "say") return std::puts(value.c_str()) >= 0;
  if (step == "flush") return std::fflush(stdout) == 0;
  if (step == "system") return std::system(value.c_str()) == 0;
  if (step == "raise") return std::raise(number) == 0;
  if (step == "catch") return std::signal(number, say_signal) != SIG_ERR;
  if (step == "user") return ::setuid(number) == 0;
  if (step == "exit") std::exit(number);
  if (step == "fork") {
    fork_and_finalize();
    return true;
  }
  // _Fork skips the fork handlers, so the child is like one that has not been scheduled yet.
  if (step == "fork-daemon" && ::_Fork() != 0) return true;
  while (step == "hang" || step == "fork-daemon") ::pause();
  return false;
}

}  // namespace
}  // namespace starling

int main(int argc, char** argv) try {
  using namespace starling;
  for (int index = 1; index < argc; ++index) {
    std::string_view value = argv[index];
    std::string_view step = base::take_field(value, '=');
    if (step.find(':') != std::string_view::npos && base::take_field(step, ':') != variable(job::rank_variable)) {
      continue;
    }
    const int number = base::parse_number<int>(value).value_or(0);
    if (!take_job_step(step, number) && !take_failure_step(step, number) &&
        !take_unix_step(step, std::string(value), number)) {
      std::fprintf(stderr, "fake_rank: cannot do %s\n", argv[index]);
      return 98;
    }
  }
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 99;
}
