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
#include "base/lasting.hpp"
#include "job/ancestry.hpp"
#include "job/environment.hpp"
#include "job/launcher.hpp"
#include "job/protocol.hpp"

namespace starling::job {
namespace {

using base::Channel;

struct Connection {
  std::optional<Channel> channel;  ///< Open until this process exits.
};

std::optional<Channel>& connection() { return base::lasting<Connection>().channel; }

/// False if there is no launcher to hear it.
bool tell(const Notice& notice) {
  const std::optional<Channel>& channel = connection();
  return channel && channel->send(notice, Channel::Wait::yes);
}

/// As many of the bytes as fit.
bool tell(Notice::Kind kind, std::string_view bytes) {
  Notice notice{.kind = kind};
  notice.value = static_cast<std::int32_t>(bytes.copy(notice.bytes.data(), notice.bytes.size()));
  return tell(notice);
}

/// Cards and orders come down the one connection.
struct Inbox {
  std::mutex mutex;  ///< Guards the orders, and reading.
  Orders orders;
  std::atomic<bool> closed = false;

  /// Nothing if no card has come, or ever will.
  std::optional<Dispatch> read_until_card(Channel::Wait wait) {
    const std::optional<Channel>& channel = connection();
    for (Dispatch dispatch; channel;) {
      const Channel::Receipt receipt = channel->receive(dispatch, wait);
      closed = receipt == Channel::Receipt::closed;
      if (receipt != Channel::Receipt::message) break;
      if (dispatch.kind == Dispatch::Kind::card) return dispatch;
      if (dispatch.kind == Dispatch::Kind::question) orders.question = dispatch.value;
      if (dispatch.kind == Dispatch::Kind::release_sends) orders.release_sends = true;
    }
    return std::nullopt;
  }
};

/// Findings that no mpiexec has heard.
constinit std::atomic<int> own_findings = 0;

class Mpiexec final : public Launcher {
 public:
  void publish(std::span<const std::byte> card) override {
    tell(Notice::Kind::publish, {reinterpret_cast<const char*>(card.data()), card.size()});
  }

  std::vector<std::byte> look_up(Process process) override {
    auto& inbox = base::lasting<Inbox>();
    const std::lock_guard lock(inbox.mutex);
    const bool asked = tell({.kind = Notice::Kind::look_up, .value = static_cast<int>(process)});
    const std::optional<Dispatch> card = asked ? inbox.read_until_card(Channel::Wait::yes) : std::nullopt;
    if (!card || card->value > largest_card) {
      fail(ErrorClass::other, "mpiexec did not say where rank {} is", static_cast<int>(process));
    }
    if (card->value == 0) {
      fail(ErrorClass::other,
           "rank {} has ended, perhaps without opening a network. Every rank needs the same STARLING_TRANSPORT",
           static_cast<int>(process));
    }
    return {card->bytes.begin(), card->bytes.begin() + card->value};
  }

  void report_initialized(Model model) override {
    tell({.kind = Notice::Kind::initialized, .value = model == Model::session});
  }
  void report_finalized() override { tell({.kind = Notice::Kind::finalized}); }

  bool abort(int exit_code, std::string_view reason) override {
    Notice notice{.kind = Notice::Kind::abort, .value = exit_code};
    reason.copy(notice.bytes.data(), notice.bytes.size());
    return tell(notice);
  }
};

int rank_to_claim() {
  const std::optional<int> rank = number_in(rank_variable);
  if (!rank) fail(ErrorClass::other, "{} is \"{}\", which is not a rank", rank_variable, text_in(rank_variable));
  return *rank;
}

/// False if another process has this rank.
bool claim_rank(std::string_view socket_name, Job& job) {
  const int rank = rank_to_claim();
  Channel launcher = Channel::connect(socket_name);
  const std::optional<pid_t> launcher_process = launcher.trusted_peer();
  if (!launcher_process) fail(ErrorClass::other, "mpiexec runs as another user");

  Welcome welcome;
  std::array<base::Descriptor, 2> files;
  launcher.send(Notice{.kind = Notice::Kind::claim, .value = rank}, Channel::Wait::yes);
  if (launcher.receive(welcome, Channel::Wait::yes, files) != Channel::Receipt::message) {
    fail(ErrorClass::other, "mpiexec has no rank {}, or is from another release of Starling", rank);
  }
  if (welcome.taken) return false;

  admit_descendants_of(*launcher_process);
  // A forked child must not speak for the rank, or hide the rank's exit from the launcher.
  const int error = ::pthread_atfork(nullptr, nullptr, [] { connection().reset(); });
  if (error != 0) base::fail_system("register a fork handler", error);

  connection() = std::move(launcher);
  job = {.id = welcome.id,
         .rank = rank,
         .size = welcome.size,
         .application = welcome.application,
         .hosts = HostMap(load_runs(files[1], welcome.runs)),
         .crowded = welcome.crowded != 0,
         .memory = std::move(files[0]),
         .spawned = welcome.spawned != 0,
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
    return claim_rank(socket_name, job) ? std::make_unique<Mpiexec>() : join_alone(job);
  } catch (const base::Error& error) {
    fail(error.error_class(), "cannot join the job: {}. To run this process on its own, unset {}", error.what(),
         launcher_variable);
  }
}

bool supervised() { return connection().has_value(); }

int order_descriptor() {
  const std::optional<Channel>& channel = connection();
  return channel && !base::lasting<Inbox>().closed ? channel->descriptor() : -1;
}

Orders take_orders() {
  auto& inbox = base::lasting<Inbox>();
  const std::unique_lock lock(inbox.mutex, std::try_to_lock);
  if (!lock) return {};  // Another thread waits for a card.
  inbox.read_until_card(Channel::Wait::no);
  return std::exchange(inbox.orders, {});
}

void report_standing(const Standing& standing, std::string_view account) {
  tell(Notice::Kind::standing, std::string(reinterpret_cast<const char*>(&standing), sizeof standing).append(account));
}

void report_finding(std::string_view key, std::string_view explanation) {
  if (tell(Notice::Kind::finding, base::format("{}{}{}", key, '\0', explanation))) return;
  ++own_findings;
  std::fprintf(stderr, "starling: %s\n", finding_line(current().rank, explanation).c_str());
}

void report_checked() {
  if (tell({.kind = Notice::Kind::checked}) || (own_findings == 0 && current().rank != 0)) return;
  const std::string whose = current().size > 1 ? base::format(" at rank {}", current().rank) : "";
  std::fprintf(stderr, "starling: %s%s\n", findings_summary(own_findings).c_str(), whose.c_str());
}

}  // namespace starling::job
