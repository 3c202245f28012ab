#include "launcher/family/first_mpiexec.hpp"

#include <fcntl.h>

#include <array>
#include <csignal>
#include <cstdlib>

#include "base/system_file.hpp"
#include "launcher/events/notice_message.hpp"
#include "launcher/events/signals.hpp"

namespace starling::launcher {
namespace {

using Kind = TreeMessage::Kind;

DaemonLink take_link_from_standard_input() {
  block_signals(std::array{SIGPIPE});
  base::Descriptor input = duplicate(STDIN_FILENO);
  base::Descriptor output = duplicate(STDIN_FILENO);
  const base::Descriptor nothing(base::checked(::open("/dev/null", O_RDONLY | O_CLOEXEC), "open /dev/null"));
  base::checked(::dup2(nothing.get(), STDIN_FILENO), "replace standard input");
  return {DaemonLink::End::lower, std::move(input), std::move(output)};
}

/// In a job step the ranks get their environment through srun. Slurm's own variables must go on describing this host.
void export_for_srun(const std::vector<std::string>& environment) {
  for (std::string_view entry : environment) {
    if (entry.starts_with("SLURM") || entry.starts_with("SLINGSHOT_")) continue;
    const std::string name(base::take_field(entry, '='));
    ::setenv(name.c_str(), std::string(entry).c_str(), 1);
  }
}

}  // namespace

FirstMpiexec::FirstMpiexec() : link_(take_link_from_standard_input()) {
  std::optional<TreeMessage> message;
  while (!(message = link_.receive())) {
    if (link_.closed()) fail(ErrorClass::arg, "{} is only for mpiexec's own use", spawned_job_option);
    await_link();
  }
  if (message->kind != Kind::description) fail_garbled();
  description_ = decode_description(message->bytes);
  job_number_ = message->subject;
  if (description_.scheduler == Scheduler::slurm) export_for_srun(description_.context.environment);
}

void FirstMpiexec::await_link() {
  PollSet poll_set;
  link_.watch(poll_set);
  poll_set.sleep();
  link_.serve(poll_set);
}

void FirstMpiexec::leave(std::optional<int> survivors_exit_code) {
  send_requests();
  if (survivors_exit_code) link_.send({Kind::finished, 0, *survivors_exit_code});
  while (!link_.flushed()) await_link();
}

void FirstMpiexec::observe(const TreeMessage& message) {
  any_initialized_ |= message.kind == Kind::initialized;
  if (message.kind == Kind::host_lost) {
    link_.send({.kind = Kind::host_lost, .bytes = description_.rank_map.hosts[message.subject]});
  } else if (message.kind == Kind::spawn || message.kind == Kind::cancel_spawn) {
    requests_.push_back(message);
  }
}

/// If no rank has reached MPI, then it is only the spawn that has failed.
void FirstMpiexec::job_failed(int exit_code) {
  if (any_initialized_) link_.send({Kind::failed, 0, exit_code});
}

std::string FirstMpiexec::exchange_status(const std::string& own) {
  link_.send({.kind = Kind::status, .bytes = own});
  return {};
}

void FirstMpiexec::send_down(const TreeMessage& message) {
  if (message.kind == Kind::start && !std::exchange(started_, true)) link_.send({Kind::prepared});
  if (message.kind != Kind::notices) return;
  std::vector<job::Notice> notices = notices_in(message);
  std::erase_if(notices, [this](const job::Notice& notice) { return heard_of_.erase(notice.process) > 0; });
  if (!notices.empty()) link_.send(notices_message(notices));
}

void FirstMpiexec::watch(PollSet& poll_set) const {
  if (unread_ || !requests_.empty()) poll_set.until(base::Clock::now());
  link_.watch(poll_set);
}

void FirstMpiexec::serve(const PollSet& poll_set) {
  send_requests();
  link_.serve(poll_set);
  unread_ = false;
  while (std::optional<TreeMessage> message = link_.receive()) {
    if (message->kind == Kind::notices) {
      for (const job::Notice& notice : notices_in(*message)) heard_of_.insert(notice.process);
    }
    upward_.push_back(std::move(*message));
  }
}

void FirstMpiexec::send_requests() {
  for (const TreeMessage& request : std::exchange(requests_, {})) link_.send(request);
}

}  // namespace starling::launcher
