#include "recording/collector.hpp"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <utility>

#include "base/text.hpp"
#include "recording/profile_file.hpp"
#include "recording/trace_file.hpp"

namespace starling::recording {
namespace {

/// Returns false, with errno set, on failure. It uses stdio because a C++ stream cannot be made close-on-exec.
bool save(std::string_view path, auto produce) {
  std::FILE* file = std::fopen(std::string(path).c_str(), "we");
  if (!file) return false;
  produce([&](std::string_view text) { std::fwrite(text.data(), 1, text.size(), file); });
  const bool written = std::ferror(file) == 0;
  return std::fclose(file) == 0 && written;
}

}  // namespace

void Collector::add(std::string_view snapshots) {
  while (std::optional<Recording> recording = read_snapshot(snapshots)) {
    const Header& header = recording->header;
    if (header.identity.job < job_) continue;
    if (std::exchange(job_, header.identity.job) != header.identity.job) {
      recordings_.clear();
      written_ = false;
    }
    written_ |= header.identity.written != 0;
    if (written_) {
      recordings_.clear();
    } else if (header.job_size == job_size_) {
      const int rank = header.rank;
      recordings_.insert_or_assign(rank, std::move(*recording));
    }
  }
}

std::vector<std::string> Collector::write(void (*find_source_lines)(Recordings&)) {
  Recordings recordings = std::exchange(recordings_, {});
  if (recordings.empty()) return {};
  find_source_lines(recordings);
  std::vector<std::string> remarks;
  const auto write_file = [&](std::string_view what, std::string_view path, auto produce) {
    if (path.empty() || save(path, produce)) return;
    remarks.push_back(base::format("cannot write the {} to {}: {}", what, base::printable(path), std::strerror(errno)));
  };
  const std::string members = profile_members(recordings, find_wait_states(recordings));
  const Header& first = recordings.begin()->second.header;
  write_file("profile", first.profile_file.view(), [&](const Output& output) { output("{" + members + "}\n"); });
  write_file("trace", first.trace_file.view(), [&](const Output& output) { write_trace(recordings, members, output); });

  const auto full = std::ranges::count_if(recordings, [](const auto& each) { return each.second.header.trace_full; });
  if (full > 0 && !first.trace_file.view().empty()) {
    remarks.push_back(
        base::format("the trace reached its limit on {} of {} ranks, and lacks their later calls. Raise "
                     "STARLING_TRACE_LIMIT, or choose a part of the run with MPI_Pcontrol",
                     full, job_size_));
  }
  return remarks;
}

}  // namespace starling::recording
