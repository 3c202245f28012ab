// A rank's side of supervision.hpp.
#include "job/supervision.hpp"

#include <pthread.h>
#include <sys/stat.h>

#include <atomic>
#include <thread>

#include "base/error.hpp"
#include "job/membership.hpp"

namespace starling::job {
namespace {

/// The number of findings that this process has printed itself, because it could not send them to a supervisor.
constinit std::atomic<int> own_findings = 0;

/// Another launcher's job has no process that outlives the ranks. So a finding gets this long to reach the root and be
/// printed, before the mistake that it names can kill the job.
constexpr std::chrono::milliseconds head_start_of_finding{50};

/// Returns zero unless the descriptor is a socket.
ino_t inode_of_socket(int descriptor) {
  struct stat status{};
  return ::fstat(descriptor, &status) == 0 && S_ISSOCK(status.st_mode) ? status.st_ino : 0;
}

}  // namespace

bool SupervisorConnection::intact() const { return channel && inode_of_socket(channel->descriptor()) == inode; }

void SupervisorConnection::open(base::Channel to_supervisor) {
  // A forked child must not use the rank's connection, or hide the rank's exit by keeping it open.
  const int error = ::pthread_atfork(nullptr, nullptr, [] { membership().supervisor.channel.reset(); });
  if (error != 0) base::fail_system("register a fork handler", error);
  inode = inode_of_socket(to_supervisor.descriptor());
  channel = std::move(to_supervisor);
}

bool SupervisorConnection::send(const RankMessage& message) const {
  return channel && intact() && channel->send(message, base::Channel::Wait::yes);
}

bool SupervisorConnection::send(RankMessage::Kind kind, std::string_view bytes) const {
  RankMessage message{.kind = kind};
  message.value = static_cast<std::int32_t>(bytes.copy(message.bytes.data(), message.bytes.size()));
  return send(message);
}

std::optional<SupervisorMessage> SupervisorConnection::read_until_card(base::Channel::Wait wait) {
  for (SupervisorMessage message; channel;) {
    const base::Channel::ReceiveResult result = channel->receive(message, wait);
    closed = result == base::Channel::ReceiveResult::closed;
    if (result != base::Channel::ReceiveResult::message) break;
    if (message.kind == SupervisorMessage::Kind::card) return message;
    if (message.kind == SupervisorMessage::Kind::query) requests.query = message.value;
    if (message.kind == SupervisorMessage::Kind::release_sends) requests.release_sends = true;
    if (message.kind == SupervisorMessage::Kind::recordings_written) recordings_written = true;
  }
  return std::nullopt;
}

bool supervised() { return membership().supervisor.channel.has_value(); }

int supervisor_descriptor() {
  const SupervisorConnection& supervisor = membership().supervisor;
  return supervisor.channel && !supervisor.closed ? supervisor.channel->descriptor() : -1;
}

SupervisorRequests take_supervisor_requests() {
  SupervisorConnection& supervisor = membership().supervisor;
  const std::unique_lock lock(supervisor.mutex, std::try_to_lock);
  if (!lock) return {};  // Another thread waits for a card.
  supervisor.read_until_card(base::Channel::Wait::no);
  return std::exchange(supervisor.requests, {});
}

void report_answering() { membership().supervisor.send({.kind = RankMessage::Kind::answering}); }

void report_rank_state(const RankState& rank_state, std::string_view report) {
  std::string bytes(reinterpret_cast<const char*>(&rank_state), sizeof rank_state);
  membership().supervisor.send(RankMessage::Kind::rank_state, bytes.append(report));
}

void report_poll(std::string_view report) { membership().supervisor.send(RankMessage::Kind::poll_note, report); }

void report_finding(std::string_view key, std::string_view explanation) {
  if (!membership().supervisor.send(RankMessage::Kind::finding, base::format("{}{}{}", key, '\0', explanation))) {
    ++own_findings;
    print_message(finding_line(current().rank, explanation));
  } else if (current().launcher == 0) {
    std::this_thread::sleep_for(head_start_of_finding);
  }
}

void report_checked() {
  if (membership().supervisor.send({.kind = RankMessage::Kind::checked})) return;
  if (own_findings == 0 && current().rank != 0) return;
  print_message(findings_summary(own_findings) +
                (current().size > 1 ? base::format(" at rank {}", current().rank) : ""));
}

std::optional<ReportedState> ReportedState::parse(std::string_view bytes) {
  ReportedState reported;
  if (bytes.size() < sizeof(RankState)) return std::nullopt;
  reported.report = bytes.substr(bytes.copy(reinterpret_cast<char*>(&reported.state), sizeof(RankState)));
  return reported;
}

}  // namespace starling::job
