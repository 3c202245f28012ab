#include "tool/profile.hpp"

#include <unistd.h>

#include <bit>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <mutex>
#include <unordered_map>

#include "base/lasting.hpp"
#include "base/setting.hpp"
#include "comm/aside.hpp"
#include "comm/world.hpp"
#include "job/launcher.hpp"
#include "job/protocol.hpp"
#include "message/peers.hpp"
#include "message/point_to_point.hpp"
#include "message/probe.hpp"
#include "tool/profile_format.hpp"

namespace starling::tool::profile {
namespace {

using base::Clock;

const base::TextSetting file_setting{
    job::profile_variable,
    {"a file"},
    "Where rank 0 writes a profile, for `starling report`. `mpiexec --profile` sets it.",
    base::Scope::job};

/// Whether there is a profile that is not paused.
constinit std::atomic<bool> running = false;

struct Recorder {
  std::mutex mutex;   ///< Guards all this, at any thread level. It comes before the peers' locks.
  bool open = false;  ///< Between MPI_Init and MPI_Finalize.
  std::filesystem::path file;
  Clock::time_point resumed;
  RankProfile profile;
  std::unordered_map<const char*, Procedure> procedures;  ///< By the address of the name, which is quicker.

  void set_running(bool wanted);
};

struct FileName {
  std::string text = file_setting.read();
};

const std::string& file_name() { return base::lasting<FileName>().text; }

/// The counters never stop. So they are taken off as recording begins, and added as it ends.
void Recorder::set_running(bool wanted) {
  if (running.exchange(wanted) == wanted) return;
  message::Traffic::readers += wanted ? 1 : -1;
  if (!wanted) profile.time += Clock::now() - resumed;
  resumed = Clock::now();
  message::peers->for_each([&](const message::Peer& peer) {
    if (job::is_guest(peer.process())) return;
    const message::Traffic& traffic = peer.traffic;
    const Flows now{traffic.sent_for(message::Purpose::point_to_point), traffic.sent_for(message::Purpose::collective),
                    traffic.one_sided_written, traffic.one_sided_read};
    Flows& total = profile.flows[static_cast<int>(peer.process())];
    for (std::size_t kind = 0; kind < now.size(); ++kind) {
      total[kind] = wanted ? total[kind] - now[kind] : total[kind] + now[kind];
    }
  });
}

/// A spawned job inherits the setting, and must not replace its parent's profile.
std::filesystem::path choose_file() {
  std::filesystem::path file = std::filesystem::absolute(file_name());
  if (!job::current().spawned) return file;
  return file.replace_extension(base::format("{:016x}{}", job::current().id, file.extension().string()));
}

void require_writable(const std::filesystem::path& file) {
  const std::string action = base::format("write the profile to {}", file.string());
  std::error_code ignored;
  if (std::filesystem::is_directory(file, ignored)) base::fail_system(action, EISDIR);
  if (::access(file.c_str(), W_OK) == 0) return;
  if (errno != ENOENT || ::access(file.parent_path().c_str(), W_OK | X_OK) != 0) base::fail_system(action);
}

/// False, with errno set, if it fails. A C++ stream cannot be made close-on-exec.
bool save(std::string_view text, const std::filesystem::path& path) {
  std::FILE* file = std::fopen(path.c_str(), "we");
  if (!file) return false;
  const bool written = std::fwrite(text.data(), 1, text.size(), file) == text.size();
  return std::fclose(file) == 0 && written;
}

/// Up a binomial tree, so that no rank has to be connected to all. Empty except at rank 0.
std::string join_at_first_rank(std::string text) {
  const comm::Communicator& world = comm::world();
  const Ref<comm::Communicator> aside = comm::aside_from(world, comm::Errand::profile);
  for (int step = 1; step < world.size(); step *= 2) {
    if (world.rank() & step) {
      message::send(*aside, Buffer::of_values(text), world.rank() - step, message::Postmark::internal(0),
                    message::Mode::standard);
      return {};
    }
    if (world.rank() + step >= world.size()) continue;
    std::string more(message::probe(*aside, world.rank() + step, 0).size, '\0');
    message::receive(*aside, Buffer::of_values(more), world.rank() + step, 0);
    text += rank_separator + more;
  }
  return text;
}

}  // namespace

bool wanted() { return !file_name().empty(); }

void start() {
  if (!wanted()) return;
  auto& recorder = base::lasting<Recorder>();
  const std::lock_guard lock(recorder.mutex);
  recorder.file = choose_file();
  if (job::current().rank == 0) require_writable(recorder.file);
  recorder.open = true;
  recorder.set_running(true);
}

void control(int level) {
  constexpr int flush = 2;
  auto& recorder = base::lasting<Recorder>();
  const std::lock_guard lock(recorder.mutex);
  if (recorder.open && level != flush) recorder.set_running(level != 0);
}

bool recording() { return running.load(std::memory_order_relaxed); }

void count_call(const char* procedure, Clock::duration time, bool nested) {
  auto& recorder = base::lasting<Recorder>();
  const std::lock_guard lock(recorder.mutex);
  if (!recorder.open) return;
  Procedure& totals = recorder.procedures[procedure];
  ++totals.calls;
  totals.time += time;
  if (!nested) recorder.profile.time_in_mpi += time;
}

void count_bytes(const char* procedure, Bytes size, bool is_message) {
  if (!recording()) return;
  auto& recorder = base::lasting<Recorder>();
  const std::lock_guard lock(recorder.mutex);
  recorder.procedures[procedure].bytes += size;
  if (is_message) ++recorder.profile.sizes[std::bit_width(static_cast<std::uint64_t>(size))];
}

void stop() {
  auto& recorder = base::lasting<Recorder>();
  const std::lock_guard lock(recorder.mutex);
  if (std::exchange(recorder.open, false)) recorder.set_running(false);
}

void write() {
  if (!wanted()) return;
  auto& recorder = base::lasting<Recorder>();
  recorder.profile.procedures.insert(recorder.procedures.begin(), recorder.procedures.end());
  const std::string ranks = join_at_first_rank(rank_as_json(job::current().rank, recorder.profile));
  if (job::current().rank != 0) return;
  // The program's own results stand, so this is no failure of MPI_Finalize.
  if (!save(profile_as_json(ranks), recorder.file)) {
    job::print_reason(base::format("cannot write the profile to {}: {}", recorder.file.string(), std::strerror(errno)));
  }
}

}  // namespace starling::tool::profile
