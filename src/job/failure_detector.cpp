#include "job/failure_detector.hpp"

#include <pthread.h>
#include <sys/socket.h>

#include <algorithm>
#include <thread>

#include "base/blocked_signals.hpp"
#include "base/error.hpp"
#include "base/helper_thread.hpp"
#include "job/launcher.hpp"
#include "job/slurm_network.hpp"

namespace starling::job {
namespace {

constexpr const char* invitation_key = "watch";

/// The ranks of the ring have all just left a fence, so only a network that drops their packets takes this long.
constexpr std::chrono::seconds ring_timeout{10};

/// If the launcher is ending the job anyway, a watcher is gone within this time and reports nothing.
constexpr std::chrono::seconds report_delay{1};

FailureDetector* started_detector = nullptr;

}  // namespace

void FailureDetector::add(base::Descriptor socket, int rank, Role role) {
  connections_.push_back({std::move(socket), rank, role});
  if (role != Role::is_watched) ++watched_using_mpi_;
}

void FailureDetector::invite_watcher(ProcessManager& manager) {
  if (acceptor_) return;
  const std::string text = acceptor_.emplace(make_secret()).invitation(address_towards_srun()).text();
  manager.put(invitation_key, std::as_bytes(std::span(text)));
}

void FailureDetector::join_ring(ProcessManager& manager, int next) {
  const std::vector<std::byte> bytes = manager.get(next, invitation_key);
  const auto invitation = Invitation::parse({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
  if (!invitation) fail(ErrorClass::other, "the launcher has garbled rank {}'s address", next);
  const auto warn = [&](std::string_view cause) {
    print_reason(
        base::format("if all the ranks of rank {}'s node die, only srun -K will end the job: {}", next, cause));
  };

  // The two handshakes overlap, or else every rank of the ring would be waiting for the next.
  std::optional<Dialer> dialer;
  try {
    dialer.emplace(as_seen_by_this_task(*invitation));
  } catch (const base::Error& error) {
    warn(error.what());
  }
  const auto deadline = base::Clock::now() + ring_timeout;
  for (std::vector<pollfd> events; acceptor_ || dialer; events.clear()) {
    if (acceptor_) events = acceptor_->awaited();
    if (dialer) std::ranges::copy(dialer->awaited(), std::back_inserter(events));
    if (!await_any(events, deadline)) break;
    if (auto connection = acceptor_ ? acceptor_->advance() : std::nullopt) {
      add(std::move(connection->socket), -1, Role::is_watched);
      acceptor_.reset();
    }
    try {
      if (auto connection = dialer ? dialer->advance() : std::nullopt) {
        add(std::move(connection->socket), next, Role::watches);
        dialer.reset();
      }
    } catch (const base::Error& error) {
      warn(error.what());
      dialer.reset();
    }
  }
  if (dialer) warn(base::format("{}, port {}, does not answer", invitation->host, invitation->port));
  acceptor_.reset();
}

void FailureDetector::start(std::function<void(int rank)> on_death) {
  // A child must not hide the rank's death by keeping its connections open.
  started_detector = this;
  const int error = ::pthread_atfork(nullptr, nullptr, [] {
    for (Connection& connection : started_detector->connections_) connection.socket = {};
  });
  if (error != 0) base::fail_system("register a fork handler", error);
  if (watched_using_mpi_ == 0) return;

  const base::BlockedSignals for_the_thread;
  thread_ = std::thread([this, on_death = std::move(on_death)] {
    const base::HelperThread helper;
    const std::optional<int> rank = await_death();
    if (!rank) return;
    std::this_thread::sleep_for(report_delay);
    on_death(*rank);
  });
}

void FailureDetector::report(bool using_mpi) const {
  for (const Connection& connection : connections_) {
    if (connection.role == Role::watches) continue;
    while (::send(connection.socket.get(), using_mpi ? "1" : "0", 1, MSG_NOSIGNAL) < 0 && errno == EINTR) {
    }
  }
}

void FailureDetector::finish() {
  if (!thread_.joinable()) return;
  for (int count = 0; (count = watched_using_mpi_) > 0;) watched_using_mpi_.wait(count);
  finishing_ = true;
  // This wakes the thread. The other ends can still read what this rank has reported.
  for (const Connection& connection : connections_) {
    if (connection.role != Role::is_watched) ::shutdown(connection.socket.get(), SHUT_RD);
  }
  thread_.join();
}

std::optional<int> FailureDetector::await_death() {
  std::vector<pollfd> events;
  events.reserve(connections_.size());
  for (const Connection& connection : connections_) {
    events.push_back({connection.role == Role::is_watched ? -1 : connection.socket.get(), POLLIN, 0});
  }
  std::vector<bool> using_mpi(events.size(), true);
  while (std::ranges::any_of(events, [](const pollfd& event) { return event.fd >= 0; })) {
    if (::poll(events.data(), events.size(), -1) < 0) continue;
    if (finishing_) break;
    for (std::size_t index = 0; index < events.size(); ++index) {
      if (events[index].revents == 0) continue;
      char state = '0';
      const ssize_t size = ::recv(events[index].fd, &state, 1, MSG_DONTWAIT);
      if (size < 0 && (errno == EAGAIN || errno == EINTR)) continue;
      // A rank that has left this one's report unread resets the connection. The next call finds what it had sent.
      if (size < 0 && errno == ECONNRESET && connections_[index].role == Role::both) continue;
      if (size == 0 && using_mpi[index]) return connections_[index].rank;
      // Any other error is the network's and says nothing of the rank, which can no longer be watched.
      if (size <= 0) events[index].fd = -1;
      if (using_mpi[index] == (state == '1')) continue;
      using_mpi[index] = state == '1';
      watched_using_mpi_ += state == '1' ? 1 : -1;
      watched_using_mpi_.notify_all();
    }
  }
  return std::nullopt;
}

}  // namespace starling::job
