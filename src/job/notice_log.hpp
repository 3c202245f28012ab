// The notices (failures.hpp) that one host has had, in shared memory. The host's launcher appends, and its ranks read.
//
// One log serves all of a job's rounds (protocol.hpp). To a rank, a notice from another round is about another job.
#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <set>

#include "base/descriptor.hpp"
#include "job/failures.hpp"

namespace starling::job {

class NoticeLog {
 public:
  /// Makes an empty log. The job's first round has the id `job_id + 1`.
  NoticeLog(std::uint64_t job_id, int job_size);
  /// Maps a launcher's log for reading.
  explicit NoticeLog(const base::Descriptor& file);
  NoticeLog(const NoticeLog&) = delete;
  NoticeLog& operator=(const NoticeLog&) = delete;
  ~NoticeLog();

  /// Only the maker of the log has its file.
  [[nodiscard]] const base::Descriptor& file() const { return file_; }

  /// Returns false, and does nothing, if there is a notice about the process already. A rank's notices must come in the
  /// order of its rounds. Throws an Error if the log is full.
  bool append(const Notice& notice);

  [[nodiscard]] const std::atomic<std::uint32_t>& count() const { return header_->count; }
  [[nodiscard]] Notice at(std::uint32_t index) const;
  /// This takes constant time for a rank of the job, and searches the log for any other process.
  [[nodiscard]] bool has(ProcessName process) const;

  [[nodiscard]] ProcessName name_of(int rank, int round) const { return {header_->job_id + round, rank}; }
  /// Returns nothing if the process belongs to another job.
  [[nodiscard]] std::optional<int> round_of(ProcessName process) const;

 private:
  /// The header is followed by the last round that each rank has ended, and then by the entries.
  struct Header {
    std::uint64_t job_id;
    std::int32_t job_size;
    std::atomic<std::uint32_t> count;
  };
  struct Entry {
    std::uint64_t job;
    std::int32_t rank;
    std::int32_t fate;
  };

  static std::size_t entries_offset(int job_size);
  static std::size_t file_size(int job_size);
  void map(const base::Descriptor& file, std::size_t size, int protection);
  [[nodiscard]] std::atomic<std::int32_t>* ended_rounds() const;
  [[nodiscard]] Entry* entries() const;

  base::Descriptor file_;
  Header* header_ = nullptr;
  std::size_t size_ = 0;
  std::set<ProcessName> other_jobs_processes_;  ///< This spares the writer a search of the log.
};

}  // namespace starling::job
