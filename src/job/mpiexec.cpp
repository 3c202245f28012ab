// A rank's side of protocol.hpp.
#include <pthread.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <optional>

#include "base/channel.hpp"
#include "base/error.hpp"
#include "base/mapping.hpp"
#include "job/ancestry.hpp"
#include "job/environment.hpp"
#include "job/launcher.hpp"
#include "job/membership.hpp"
#include "job/protocol.hpp"
#include "job/spawn_request.hpp"

namespace starling::job {
namespace {

using base::Channel;

std::optional<Channel>& connection() { return membership().mpiexec.channel; }

/// Returns false if there is no connection to mpiexec.
bool send_to_mpiexec(const RankMessage& message) {
  const std::optional<Channel>& channel = connection();
  return channel && channel->send(message, Channel::Wait::yes);
}

/// Sends as many of the bytes as fit in one message.
bool send_to_mpiexec(RankMessage::Kind kind, std::string_view bytes) {
  RankMessage message{.kind = kind};
  message.value = static_cast<std::int32_t>(bytes.copy(message.bytes.data(), message.bytes.size()));
  return send_to_mpiexec(message);
}

/// The number of findings that this process has printed itself, because it could not send them to mpiexec.
constinit std::atomic<int> own_findings = 0;

class MpiexecLauncher final : public Launcher {
 public:
  void publish(std::span<const std::byte> card) override {
    send_to_mpiexec(RankMessage::Kind::publish, {reinterpret_cast<const char*>(card.data()), card.size()});
  }

  std::vector<std::byte> look_up(Process process) override {
    MpiexecConnection& mpiexec = membership().mpiexec;
    const std::lock_guard lock(mpiexec.mutex);
    const bool asked = send_to_mpiexec({.kind = RankMessage::Kind::look_up, .value = static_cast<int>(process)});
    const std::optional<MpiexecMessage> card = asked ? mpiexec.read_until_card(Channel::Wait::yes) : std::nullopt;
    if (!card || card->value > largest_card) {
      fail(ErrorClass::other, "mpiexec did not say where rank {} is", static_cast<int>(process));
    }
    if (card->value == 0 && mpiexec.notices) {
      fail(ErrorClass::proc_failed, "rank {} has ended", static_cast<int>(process));
    }
    if (card->value == 0) {
      fail(ErrorClass::other,
           "rank {} has ended, perhaps without opening a network. Every rank needs the same STARLING_TRANSPORT",
           static_cast<int>(process));
    }
    return {card->bytes.begin(), card->bytes.begin() + card->value};
  }

  void report_initialized(Model model) override {
    send_to_mpiexec({.kind = RankMessage::Kind::initialized, .value = model == Model::session});
  }
  void report_finalized() override { send_to_mpiexec({.kind = RankMessage::Kind::finalized}); }

  bool abort(int exit_code, std::string_view reason) override {
    RankMessage message{.kind = RankMessage::Kind::abort, .value = exit_code};
    reason.copy(message.bytes.data(), message.bytes.size());
    return send_to_mpiexec(message);
  }

  bool report_crash(std::string_view stack) noexcept override try {
    RankMessage message{.kind = RankMessage::Kind::crash};
    message.value = static_cast<std::int32_t>(stack.copy(message.bytes.data(), message.bytes.size()));
    const std::optional<Channel>& channel = connection();
    return channel && channel->send(message, Channel::Wait::no);
  } catch (const std::exception&) {
    return false;  // The program has closed the socket.
  }

  void leave() override {
    if (membership().mpiexec.notices) send_to_mpiexec({.kind = RankMessage::Kind::leaving});
  }
};

void map_notices(const Channel& launcher) {
  MpiexecMessage message;
  base::Descriptor file;
  if (launcher.receive(message, Channel::Wait::yes, {&file, 1}) != Channel::ReceiveResult::message) {
    fail(ErrorClass::other, "mpiexec has gone");
  }
  notice_counter = &membership().mpiexec.notices.emplace(file).count();
}

int rank_to_claim() {
  const std::optional<int> rank = number_in(rank_variable);
  if (!rank) fail(ErrorClass::other, "{} is \"{}\", which is not a rank", rank_variable, text_in(rank_variable));
  return *rank;
}

/// Returns false if another process has claimed this rank.
bool claim_rank(std::string_view socket_name, Job& job) {
  const int rank = rank_to_claim();
  Channel launcher = Channel::connect(socket_name);
  const std::optional<pid_t> launcher_process = launcher.trusted_peer();
  if (!launcher_process) fail(ErrorClass::other, "mpiexec runs as another user");

  ClaimReply reply;
  std::array<base::Descriptor, 2> files;
  launcher.send(RankMessage{.kind = RankMessage::Kind::claim, .value = rank}, Channel::Wait::yes);
  if (launcher.receive(reply, Channel::Wait::yes, files) != Channel::ReceiveResult::message) {
    fail(ErrorClass::other, "mpiexec has no rank {}, or is from another release of Starling", rank);
  }
  if (reply.taken) return false;
  if (reply.tolerates_failures) map_notices(launcher);

  allow_tracing_by_descendants_of(*launcher_process);
  // A forked child must not use the rank's connection, or hide the rank's exit from the launcher by keeping it open.
  const int error = ::pthread_atfork(nullptr, nullptr, [] { connection().reset(); });
  if (error != 0) base::fail_system("register a fork handler", error);

  connection() = std::move(launcher);
  job = {.id = reply.id,
         .rank = rank,
         .size = reply.size,
         .application = reply.application,
         .hosts = HostMap(load_runs(files[1], reply.runs)),
         .oversubscribed = reply.oversubscribed != 0,
         .memory = std::move(files[0]),
         .spawned = reply.spawned != 0,
         .family = reply.family,
         .launcher = *launcher_process};
  return true;
}

}  // namespace

std::optional<MpiexecMessage> MpiexecConnection::read_until_card(Channel::Wait wait) {
  for (MpiexecMessage message; channel;) {
    const Channel::ReceiveResult result = channel->receive(message, wait);
    closed = result == Channel::ReceiveResult::closed;
    if (result != Channel::ReceiveResult::message) break;
    if (message.kind == MpiexecMessage::Kind::card) return message;
    if (message.kind == MpiexecMessage::Kind::query) requests.query = message.value;
    if (message.kind == MpiexecMessage::Kind::release_sends) requests.release_sends = true;
  }
  return std::nullopt;
}

std::unique_ptr<Launcher> join_mpiexec(Job& job) {
  const std::string_view socket_name = text_in(launcher_variable);
  if (socket_name.empty()) return nullptr;
  for (const char* name : foreign_launcher_variables) {
    if (std::getenv(name)) return nullptr;
  }
  try {
    return claim_rank(socket_name, job) ? std::make_unique<MpiexecLauncher>() : join_alone(job);
  } catch (const base::Error& error) {
    fail(error.error_class(), "cannot join the job: {}. To run this process on its own, unset {}", error.what(),
         launcher_variable);
  }
}

bool supervised() { return connection().has_value(); }

int mpiexec_descriptor() {
  const std::optional<Channel>& channel = connection();
  return channel && !membership().mpiexec.closed ? channel->descriptor() : -1;
}

MpiexecRequests take_mpiexec_requests() {
  MpiexecConnection& mpiexec = membership().mpiexec;
  const std::unique_lock lock(mpiexec.mutex, std::try_to_lock);
  if (!lock) return {};  // Another thread waits for a card.
  mpiexec.read_until_card(Channel::Wait::no);
  return std::exchange(mpiexec.requests, {});
}

void report_rank_state(const RankState& rank_state, std::string_view report) {
  send_to_mpiexec(RankMessage::Kind::rank_state,
                  std::string(reinterpret_cast<const char*>(&rank_state), sizeof rank_state).append(report));
}

void report_finding(std::string_view key, std::string_view explanation) {
  if (send_to_mpiexec(RankMessage::Kind::finding, base::format("{}{}{}", key, '\0', explanation))) return;
  ++own_findings;
  std::fprintf(stderr, "starling: %s\n", finding_line(current().rank, explanation).c_str());
}

void report_unreachable(Process process, std::string_view cause) {
  if (!membership().mpiexec.notices) return;
  const ProcessName name = name_of(process);
  const UnreachableProcess unreachable{name.job, name.rank, is_unrelated(process) ? 1U : 0U};
  send_to_mpiexec(RankMessage::Kind::unreachable,
                  std::string(reinterpret_cast<const char*>(&unreachable), sizeof unreachable).append(cause));
}

void request_spawn(const SpawnRequest& request) {
  const std::string bytes = request.encode();
  if (bytes.size() > largest_spawn_request) {
    fail(ErrorClass::spawn, "the arguments and the environment take more than {} MiB", largest_spawn_request >> 20);
  }
  const base::Descriptor file = base::make_memory_file("starling-spawn");
  bytes.copy(static_cast<char*>(base::Mapping(file, bytes.size()).address()), bytes.size());
  const RankMessage message{.kind = RankMessage::Kind::spawn, .value = static_cast<std::int32_t>(bytes.size())};
  const std::optional<Channel>& channel = connection();
  if (!channel || !channel->send(message, Channel::Wait::yes, {&file, 1})) fail(ErrorClass::spawn, "mpiexec has gone");
}

void cancel_spawn(std::uint64_t job) { send_to_mpiexec(RankMessage::Kind::cancel_spawn, std::to_string(job)); }

void report_checked() {
  if (send_to_mpiexec({.kind = RankMessage::Kind::checked}) || (own_findings == 0 && current().rank != 0)) return;
  const std::string whose = current().size > 1 ? base::format(" at rank {}", current().rank) : "";
  std::fprintf(stderr, "starling: %s%s\n", findings_summary(own_findings).c_str(), whose.c_str());
}

}  // namespace starling::job
