#include "tool/profile.hpp"

#include <unistd.h>

#include <bit>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <mutex>
#include <optional>
#include <unordered_map>

#include "base/setting.hpp"
#include "base/singleton.hpp"
#include "job/job.hpp"
#include "job/launcher.hpp"
#include "job/protocol.hpp"
#include "pt2pt/engine.hpp"
#include "pt2pt/operations.hpp"
#include "pt2pt/probe.hpp"
#include "tool/profile_format.hpp"

namespace starling::tool::profile {
namespace {

using base::Clock;

const base::TextSetting file_setting{
    job::profile_variable,
    {"a file"},
    "Where rank 0 writes a profile, for `starling report`. `mpiexec --profile` sets it.",
    base::SettingScope::job};

/// Whether a profile is being recorded and is not paused.
constinit std::atomic<bool> running = false;

/// The profile's state. The one instance is created on first use and never destroyed, because a program may call MPI
/// from its exit handlers.
struct Profiler {
  std::mutex mutex;   ///< Guards all members, at any thread level. It is locked before the peers' locks.
  bool open = false;  ///< True between MPI_Init and MPI_Finalize.
  std::optional<std::string> setting;  ///< STARLING_PROFILE, once it has been read.
  std::string file;
  Clock::time_point resumed;
  RankProfile profile;
  /// The key is the address of the procedure's name, which is faster to hash than its text.
  std::unordered_map<const char*, ProcedureTotals> procedures;
  std::unordered_map<const char*, std::size_t> numbers;
  std::vector<const char*> names;

  const std::string& file_name();
  void set_running(bool wanted);
};

const std::string& Profiler::file_name() {
  if (!setting) setting = file_setting.read();
  return *setting;
}

/// The engine's counters never stop, so they are subtracted when recording starts and added when it stops.
void Profiler::set_running(bool wanted) {
  if (running.exchange(wanted) == wanted) return;
  pt2pt::Traffic::readers += wanted ? 1 : -1;
  if (!wanted) profile.time += Clock::now() - resumed;
  resumed = Clock::now();
  pt2pt::engine().peers().for_each([&](pt2pt::Peer& peer) {
    if (job::is_connected_process(peer.process())) return;
    const pt2pt::Traffic& traffic = peer.traffic();
    const PeerTotals now{traffic.sent_for(pt2pt::TrafficClass::point_to_point),
                         traffic.sent_for(pt2pt::TrafficClass::collective), traffic.one_sided_written,
                         traffic.one_sided_read};
    PeerTotals& total = profile.peers[static_cast<int>(peer.process())];
    for (std::size_t kind = 0; kind < now.size(); ++kind) {
      total[kind] = wanted ? total[kind] - now[kind] : total[kind] + now[kind];
    }
  });
}

/// A spawned job inherits the setting, and must not replace its parent's profile.
std::filesystem::path choose_file(const std::string& name) {
  std::filesystem::path file = std::filesystem::absolute(name);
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

/// Returns false, with errno set, on failure. It uses stdio because a C++ stream cannot be made close-on-exec.
bool save(std::string_view text, const std::filesystem::path& path) {
  std::FILE* file = std::fopen(path.c_str(), "we");
  if (!file) return false;
  const bool written = std::fwrite(text.data(), 1, text.size(), file) == text.size();
  return std::fclose(file) == 0 && written;
}

/// The entries of the world's ranks from `first` up to `end`, whose profiles were lost with a failed process.
std::string lost_entries(int first, int end) {
  std::string text;
  for (int rank = first; rank < end; ++rank) text += lost_rank_as_json(rank) + rank_separator;
  return text;
}

/// Concatenates the survivors' entries up a binomial tree, so that no rank has to connect to all others. The result has
/// an entry for every rank of the world, and is empty except at the first survivor.
std::string gather_at_first_rank(comm::Communicator& survivors, const std::string& own) {
  const auto world_rank = [&](int rank) {
    return rank < survivors.size() ? static_cast<int>(survivors.group()[rank]) : job::current().size;
  };
  const int rank = survivors.rank();
  std::string text = lost_entries(0, rank == 0 ? world_rank(0) : 0) + own + rank_separator +
                     lost_entries(world_rank(rank) + 1, world_rank(rank + 1));
  for (int step = 1; step < survivors.size(); step *= 2) {
    const bool sends = (rank & step) != 0;
    try {
      if (sends) {
        pt2pt::send(survivors, Buffer::of_values(text), rank - step, pt2pt::TagAndFlags::internal(0),
                    pt2pt::SendMode::standard);
      } else if (rank + step < survivors.size()) {
        std::string more(pt2pt::probe(survivors, rank + step, 0).size, '\0');
        const request::Outcome outcome = pt2pt::receive(survivors, Buffer::of_values(more), rank + step, 0);
        if (outcome.error) throw base::Error(*outcome.error);
        text += more;
      }
    } catch (const base::Error& error) {
      if (error.error_class() != ErrorClass::proc_failed) throw;
      if (!sends) text += lost_entries(world_rank(rank + step), world_rank(rank + 2 * step));
    }
    if (sends) return {};
  }
  text.resize(text.size() - std::strlen(rank_separator));
  return text;
}

}  // namespace

[[gnu::hot]] bool wanted() {
  auto& profiler = base::singleton<Profiler>();
  const std::lock_guard lock(profiler.mutex);
  return !profiler.file_name().empty();
}

[[gnu::hot]] void start() {
  if (!wanted()) return;
  auto& profiler = base::singleton<Profiler>();
  const std::lock_guard lock(profiler.mutex);
  profiler.file = choose_file(profiler.file_name());
  if (job::current().rank == 0) require_writable(profiler.file);
  profiler.open = true;
  profiler.set_running(true);
}

void control(int level) {
  constexpr int flush = 2;
  auto& profiler = base::singleton<Profiler>();
  const std::lock_guard lock(profiler.mutex);
  if (profiler.open && level != flush) profiler.set_running(level != 0);
}

bool recording() { return running.load(std::memory_order_relaxed); }

SiteNumber number_of(const char* procedure) {
  auto& profiler = base::singleton<Profiler>();
  const std::lock_guard lock(profiler.mutex);
  const auto [place, is_new] = profiler.numbers.try_emplace(procedure, profiler.names.size());
  if (is_new) profiler.names.push_back(procedure);
  return static_cast<SiteNumber>(place->second);
}

void count_call(SiteNumber site, Clock::duration time, bool nested) {
  auto& profiler = base::singleton<Profiler>();
  const std::lock_guard lock(profiler.mutex);
  if (!profiler.open) return;
  ProcedureTotals& totals = profiler.procedures[profiler.names[static_cast<std::size_t>(site)]];
  ++totals.calls;
  totals.time += time;
  if (!nested) profiler.profile.time_in_mpi += time;
}

void count_bytes(SiteNumber site, Volume volume, bool is_message) {
  if (!recording()) return;
  auto& profiler = base::singleton<Profiler>();
  const std::lock_guard lock(profiler.mutex);
  ProcedureTotals& totals = profiler.procedures[profiler.names[static_cast<std::size_t>(site)]];
  totals.bytes += volume.size;
  totals.device_bytes += volume.on_device;
  if (is_message) ++profiler.profile.sizes[std::bit_width(static_cast<std::uint64_t>(volume.size))];
}

[[gnu::hot]] void stop() {
  auto& profiler = base::singleton<Profiler>();
  const std::lock_guard lock(profiler.mutex);
  if (std::exchange(profiler.open, false)) profiler.set_running(false);
}

[[gnu::hot]] void write(comm::Communicator& survivors) {
  if (!wanted()) return;
  auto& profiler = base::singleton<Profiler>();
  profiler.profile.procedures.insert(profiler.procedures.begin(), profiler.procedures.end());
  const std::string ranks = gather_at_first_rank(survivors, rank_as_json(job::current().rank, profiler.profile));
  if (survivors.rank() != 0) return;
  // The program's results are unaffected, so a failed write does not make MPI_Finalize fail.
  if (!save(profile_as_json(ranks), profiler.file)) {
    job::print_reason(base::format("cannot write the profile to {}: {}", profiler.file, std::strerror(errno)));
  }
}

}  // namespace starling::tool::profile
