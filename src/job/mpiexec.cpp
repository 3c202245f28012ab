// A rank's side of protocol.hpp.
#include <cstdlib>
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

SupervisorConnection& mpiexec() { return membership().supervisor; }

class MpiexecLauncher final : public Launcher {
 public:
  void publish(std::span<const std::byte> card) override {
    mpiexec().send(RankMessage::Kind::publish, {reinterpret_cast<const char*>(card.data()), card.size()});
  }

  std::vector<std::byte> look_up(Process process) override {
    const std::lock_guard lock(mpiexec().mutex);
    const bool asked = mpiexec().send({.kind = RankMessage::Kind::look_up, .value = static_cast<int>(process)});
    const std::optional<SupervisorMessage> card = asked ? mpiexec().read_until_card(Channel::Wait::yes) : std::nullopt;
    if (!card || card->value > largest_card) {
      fail(ErrorClass::other, "mpiexec did not say where rank {} is", static_cast<int>(process));
    }
    if (card->value == 0 && mpiexec().notices) {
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
    mpiexec().send({.kind = RankMessage::Kind::initialized, .value = model == Model::session});
  }
  void report_finalized() override { mpiexec().send({.kind = RankMessage::Kind::finalized}); }

  bool abort(int exit_code, std::string_view reason) override {
    RankMessage message{.kind = RankMessage::Kind::abort, .value = exit_code};
    reason.copy(message.bytes.data(), message.bytes.size());
    return mpiexec().send(message);
  }

  bool report_crash(std::string_view stack) noexcept override try {
    RankMessage message{.kind = RankMessage::Kind::crash};
    message.value = static_cast<std::int32_t>(stack.copy(message.bytes.data(), message.bytes.size()));
    const std::optional<Channel>& channel = mpiexec().channel;
    return channel && channel->send(message, Channel::Wait::no);
  } catch (const std::exception&) {
    return false;  // The program has closed the socket.
  }

  void leave() override {
    if (mpiexec().notices) mpiexec().send({.kind = RankMessage::Kind::leaving});
  }
};

void map_notices(const Channel& launcher) {
  SupervisorMessage message;
  base::Descriptor file;
  if (launcher.receive(message, Channel::Wait::yes, {&file, 1}) != Channel::ReceiveResult::message) {
    fail(ErrorClass::other, "mpiexec has gone");
  }
  notice_counter = &mpiexec().notices.emplace(file).count();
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
  mpiexec().open(std::move(launcher));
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

void report_unreachable(Process process, std::string_view cause) {
  if (!mpiexec().notices) return;
  const ProcessName name = name_of(process);
  const UnreachableProcess unreachable{name.job, name.rank, is_unrelated(process) ? 1U : 0U};
  mpiexec().send(RankMessage::Kind::unreachable,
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
  const std::optional<Channel>& channel = mpiexec().channel;
  if (!channel || !channel->send(message, Channel::Wait::yes, {&file, 1})) fail(ErrorClass::spawn, "mpiexec has gone");
}

void cancel_spawn(std::uint64_t job) { mpiexec().send(RankMessage::Kind::cancel_spawn, std::to_string(job)); }

}  // namespace starling::job
