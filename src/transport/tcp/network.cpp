#include "transport/tcp/network.hpp"

#include <sys/timerfd.h>
#include <unistd.h>

#include <algorithm>

#include "base/error.hpp"

namespace starling::transport::tcp {
namespace {

/// The next message usually comes from the same peer as the last, and reading that socket directly saves a system call
/// (net/pingpong-8B). The other sockets are polled once in this many polls.
constexpr unsigned polls_per_full_poll = 4;

base::Descriptor start_timer() {
  base::Descriptor timer(base::checked(::timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC), "make a timer"));
  constexpr timespec half_second{0, 500'000'000};
  const itimerspec schedule{half_second, half_second};
  base::checked(::timerfd_settime(timer.get(), 0, &schedule, nullptr), "set a timer");
  return timer;
}

}  // namespace

Network::Network(const job::Job& job, Purpose purpose)
    : job_size_(job.size),
      purpose_(purpose),
      context_{.self = {job.id, job.rank}},
      timer_(context_.reactor, start_timer(), *this) {}

Card Network::card(bool everywhere) {
  std::unique_ptr<Acceptor>& acceptor = context_.acceptors[everywhere];
  if (!acceptor) {
    if (everywhere) context_.interfaces = list_interfaces();
    acceptor =
        std::make_unique<Acceptor>(context_.reactor, static_cast<Acceptor::Owner&>(*this), everywhere, job_size_);
  }
  return acceptor->card();
}

Link& Network::link_to(job::Process process) { return links_.try_emplace(process, context_, process).first->second; }

void Network::end_bursts() {
  for (Link* link : context_.pushed) link->end_burst();
  context_.pushed.clear();
}

bool Network::poll(Handler handle) {
  end_bursts();
  context_.handler = handle;
  if (context_.last_active && ++polls_ % polls_per_full_poll != 0) return context_.last_active->receive();
  return context_.reactor.dispatch();
}

std::optional<Network::Sleep> Network::prepare_to_sleep() {
  end_bursts();
  context_.last_active = nullptr;
  return Sleep{context_.reactor.descriptor(), {}};
}

bool Network::quiesce() {
  context_.quiescing = true;
  bool quiescent = !awaits_proof();
  for (auto& [process, link] : links_) quiescent &= link.close();
  context_.quiescing = !quiescent;
  return quiescent;
}

bool Network::drop(job::Process process) {
  const auto link = links_.find(process);
  if (link == links_.end()) return true;
  if (!link->second.close() || awaits_proof(job::name_of(process))) return false;
  end_bursts();
  context_.last_active = nullptr;
  links_.erase(link);
  return true;
}

bool Network::awaits_proof(std::optional<job::ProcessName> client) const {
  return std::ranges::any_of(context_.acceptors,
                             [&](const auto& acceptor) { return acceptor && acceptor->awaits_proof(client); });
}

Link* Network::link_for(job::ProcessName client) {
  const std::optional<job::Process> process = job::find_process(client);
  return process && job::is_connected_process(*process) == (purpose_ == Purpose::inter_job) ? &link_to(*process)
                                                                                            : nullptr;
}

HelloStatus Network::on_hello(job::ProcessName client) {
  Link* link = link_for(client);
  return link ? link->on_hello() : HelloStatus::declined;
}

void Network::on_accepted(job::ProcessName client, WatchedDescriptor socket) {
  link_for(client)->on_connected(std::move(socket));
}

bool Network::on_ready(int descriptor) {
  std::uint64_t expirations = 0;
  if (::read(descriptor, &expirations, sizeof expirations) < 0) return false;
  for (auto& [process, link] : links_) link.tick();
  for (const std::unique_ptr<Acceptor>& acceptor : context_.acceptors) {
    if (acceptor) acceptor->tick();
  }
  // A thread that waits for a port may have a deadline to check.
  return context_.quiescing || purpose_ == Purpose::inter_job;
}

}  // namespace starling::transport::tcp
