#include "tool/profile.hpp"

#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <mutex>

#include "base/setting.hpp"
#include "base/system_file.hpp"
#include "comm/internal_context.hpp"
#include "comm/runtime.hpp"
#include "comm/world.hpp"
#include "job/ancestry.hpp"
#include "job/command_settings.hpp"
#include "job/job.hpp"
#include "job/protocol.hpp"
#include "job/recordings.hpp"
#include "job/source_lines.hpp"
#include "pt2pt/operations.hpp"
#include "pt2pt/probe.hpp"
#include "recording/collector.hpp"
#include "tool/clock_alignment.hpp"
#include "tool/recorder.hpp"

namespace starling::tool::profile {
namespace {

const base::TextSetting profile_setting{job::profile_variable,
                                        {"a file"},
                                        "Where to write a profile, for `starling report`. `mpiexec --profile` sets it.",
                                        base::SettingScope::job};

const base::TextSetting trace_setting{
    job::trace_variable,
    {"a file"},
    "Where to write a timeline of all ranks, for Perfetto and `starling report`. `mpiexec --trace` sets it.",
    base::SettingScope::job};

const base::TextSetting trace_limit_setting{
    "STARLING_TRACE_LIMIT",
    {"a positive whole number", base::is_positive_number, "256"},
    "The most MiB that a trace's events may take. Each rank has an equal share.",
    base::SettingScope::job};

constexpr const char* recorder_mark = "starling-recorder";

constinit std::mutex starting;
constinit recording::ClockReading world_reading;  ///< From MPI_Init.

void require_writable(const std::filesystem::path& file, std::string_view what) {
  const std::string action = base::format("write the {} to {}", what, file.string());
  std::error_code ignored;
  if (std::filesystem::is_directory(file, ignored)) base::fail_system(action, EISDIR);
  if (::access(file.c_str(), W_OK) == 0) return;
  if (errno != ENOENT || ::access(file.parent_path().c_str(), W_OK | X_OK) != 0) base::fail_system(action);
}

std::string choose_file(const base::TextSetting& setting, std::string_view what) {
  const std::string name = setting.read();
  if (name.empty()) return {};
  std::filesystem::path file = std::filesystem::absolute(name);
  // A job that a rank spawns or runs inherits the setting, and must not replace its parent's file.
  if (job::current().spawned || (job::current().size == 1 && job::descends_from_marked(recorder_mark, 0))) {
    file.replace_extension(base::format("{:016x}{}", job::current().id, file.extension().string()));
  }
  if (job::current().rank == 0) require_writable(file, what);
  return file;
}

std::size_t trace_share() {
  const auto mebibytes = static_cast<std::size_t>(base::parse_number<int>(trace_limit_setting.read()).value_or(0));
  return (mebibytes << 20) / job::current().size;
}

/// Makes the recorder, unless there is one. `read_clock` is called either way.
void start(auto read_clock) {
  const std::lock_guard lock(starting);
  const Files files{choose_file(profile_setting, "profile"), choose_file(trace_setting, "trace")};
  const recording::ClockReading reading = read_clock();
  if (!Recorder::current) {
    Recorder::current = new Recorder(files, files.trace.empty() ? 0 : trace_share(), reading);
    job::mark_this_process(recorder_mark);
    job::deposit_recording(Recorder::current.load()->file());
  }
  Recorder::current.load()->open();
}

/// Concatenates the snapshots up a binomial tree, so that no rank has to connect to all others. The result is empty
/// except at the first survivor.
std::string gather_at_first_rank(comm::Communicator& survivors, std::string snapshots) {
  const int rank = survivors.rank();
  for (int step = 1; step < survivors.size(); step *= 2) {
    const bool sends = (rank & step) != 0;
    try {
      if (sends) {
        pt2pt::send(survivors, Buffer::of_values(snapshots), rank - step, pt2pt::TagAndFlags::internal(0),
                    pt2pt::SendMode::standard);
      } else if (rank + step < survivors.size()) {
        std::string more(pt2pt::probe(survivors, rank + step, 0).size, '\0');
        const request::Outcome outcome = pt2pt::receive(survivors, Buffer::of_values(more), rank + step, 0);
        if (outcome.error) throw base::Error(*outcome.error);
        snapshots += more;
      }
    } catch (const base::Error& error) {
      if (error.error_class() != ErrorClass::proc_failed) throw;
    }
    if (sends) return {};
  }
  return snapshots;
}

}  // namespace

[[gnu::hot]] bool wanted() { return !profile_setting.read().empty() || !trace_setting.read().empty(); }

[[gnu::hot]] void start_world() {
  if (!wanted()) return;
  start([] {
    return world_reading =
               align_clock(*comm::internal_duplicate(comm::world(), comm::InternalTraffic::clocks), read_own_clock());
  });
  Recorder::current.load()->set_first_reading(world_reading);
}

void start_session() {
  if (wanted() && !comm::finalized()) start(read_own_clock);
}

void stop_session() {
  if (Recorder* recorder = Recorder::current; recorder && !comm::running()) recorder->close();
}

void control(int level) {
  constexpr int flush = 2;
  if (Recorder* recorder = Recorder::current; recorder && level != flush) recorder->set_paused(level == 0);
}

[[gnu::hot]] void stop_world() {
  if (Recorder* recorder = Recorder::current) recorder->close_in_finalize();
}

[[gnu::hot]] void write(comm::Communicator& survivors) {
  Recorder* recorder = Recorder::current;
  if (!recorder) return;
  recorder->set_finalized(align_clock(survivors, world_reading));
  recording::Collector collector(job::current().size);
  collector.add(gather_at_first_rank(survivors, recording::snapshot(recorder->file())));
  // The program's results are unaffected, so a failed write does not make MPI_Finalize fail.
  for (const std::string& remark : collector.write(job::find_source_lines))
    std::fprintf(stderr, "starling: %s\n", remark.c_str());
  recorder->set_written();
}

}  // namespace starling::tool::profile
