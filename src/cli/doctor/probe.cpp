#include "cli/doctor/probe.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <climits>
#include <csignal>
#include <cstring>
#include <thread>

#include "base/error.hpp"
#include "job/environment.hpp"

namespace starling::cli::doctor {

Probe::Probe() {
  std::array<int, 2> ends{};
  base::checked(::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends.data()), "make a socket");
  connection_ = Connection(base::Descriptor(ends[0]));
  const base::Descriptor theirs(ends[1]);
  std::array<char, PATH_MAX> program{};
  base::checked(::readlink("/proc/self/exe", program.data(), program.size() - 1), "find this program");

  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_adddup2(&actions, theirs.get(), STDIN_FILENO);
  // Every probe would repeat the library's warnings, which the findings give once.
  if (job::text_in("FI_LOG_LEVEL").empty()) {
    ::posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  }
  std::array<const char*, 4> words{"starling", "doctor", "--probe", nullptr};
  const int error =
      ::posix_spawn(&process_, program.data(), &actions, nullptr, const_cast<char**>(words.data()), environ);
  ::posix_spawn_file_actions_destroy(&actions);
  if (error != 0) base::fail_system("start a probe", error);
}

int Probe::stop() {
  int status = 0;
  if (process_ == 0) return status;
  ::kill(process_, SIGKILL);
  // A process that is stuck in a driver does not die, and must not take this one with it.
  const Deadline deadline = after(Seconds(5));
  while (::waitpid(process_, &status, WNOHANG) == 0 && base::Clock::now() < deadline) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  process_ = 0;
  return status;
}

Json Probe::await_reply(Deadline deadline, Seconds allowed) {
  Json reply = connection_.receive(deadline);
  if (reply.contains("abort")) fail(ErrorClass::other, "{}", reply.at("abort").get<std::string>());
  if (!reply.is_null()) return reply;
  if (connection_.is_open()) fail(ErrorClass::other, "no answer in {} s", allowed.count());
  const int status = stop();
  if (WIFEXITED(status)) fail(ErrorClass::other, "the probe exited with code {}", WEXITSTATUS(status));
  fail(ErrorClass::other, "the probe was killed by signal {} ({})", WTERMSIG(status), ::strsignal(WTERMSIG(status)));
}

std::vector<std::string> Probe::describe_gpus() try {
  connection_.send({{"do", "gpus"}});
  return await_reply(after(local_step_limit), local_step_limit).at("gpus");
} catch (const base::Error& error) {
  return {base::format("the driver fails: {}", error.what())};
}

NetworkFacts Probe::open_network(const job::Job& job) try {
  std::vector<int> hosts;
  hosts.reserve(job.size + 1);
  for (int rank = 0; rank < job.size; ++rank) hosts.push_back(job.hosts.host_of(job::Process{rank}));
  if (job.hosts.single_host()) hosts.push_back(hosts.front() + 1);
  connection_.send(
      {{"do", "open"}, {"id", job.id}, {"rank", job.rank}, {"hosts", hosts}, {"oversubscribed", job.oversubscribed}});
  const Json reply = await_reply(after(local_step_limit), local_step_limit);
  card_ = reply.at("card");
  return reply.at("network");
} catch (const base::Error& error) {
  NetworkFacts failed;
  failed.error = error.what();
  return failed;
}

Measurement Probe::test_link(int peer, const Json& peer_card, Seconds timeout) {
  connection_.send({{"do", "test"}, {"peer", peer}, {"card", peer_card}});
  const Deadline deadline = after(timeout);
  Measurement measurement;
  try {
    // The first reply comes after the short messages, and the second after the long ones.
    for (int reply = 0; reply < 2; ++reply) measurement = await_reply(deadline, timeout);
  } catch (const base::Error& error) {
    measurement.error = error.what();
  }
  return measurement;
}

}  // namespace starling::cli::doctor
