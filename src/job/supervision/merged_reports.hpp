// The reports of many ranks (job/rank_report.hpp), folded into an entry for each distinct state.
//
// A fold leaves a bounded number of entries, and folded reports can be merged and folded again, so they can be gathered
// along a tree. Where there are too many states, it keeps the commonest and the rarest, since one says what the job is
// doing and the other what holds it up.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "job/rank_set.hpp"

namespace starling::job {

class MergedReports {
 public:
  explicit MergedReports(int job_size) : job_size_(job_size) {}

  /// `process` is such words as "process 4714 on n1", or empty.
  void add(int rank, std::string report, std::string process = {});
  void add(MergedReports others);
  /// Gives this report to every rank of the job that has none.
  void add_for_the_rest(std::string report);

  void fold();

  enum class Processes : bool { hidden, shown };
  /// Returns the entries in the order of their ranks, such as "  ranks 0-6: in MPI_Barrier at heat.c:40\n". Only an
  /// entry for a single rank can show its process.
  [[nodiscard]] std::string text(Processes processes) const;

  // See base/wire_format.hpp.
  void put(std::string& bytes) const;
  static MergedReports take(std::string_view& bytes, int job_size);

 private:
  struct Entry {
    enum class Kind : std::uint8_t {
      alike,      ///< The report is true of each rank.
      pattern,    ///< It names other ranks relative to each.
      likewise,   ///< It gives only the place of ranks whose own entries were too many.
      elsewhere,  ///< It stands for ranks whose places were too many.
    };

    Kind kind;
    RankSet ranks;  ///< This is never empty.
    std::string report;
    std::string process{};
  };

  void merge_equal_entries();
  void find_patterns();
  void limit_entries();

  int job_size_;
  std::vector<Entry> entries_;
};

}  // namespace starling::job
