// Rank reports, which say in words what a rank is doing. supervision/merged_reports.hpp folds many into a few lines.
//
// A report is text with three kinds of markup. Ranks are marked so that "each waits for the next" can be recognised as
// one state. Details are marked so that ranks that differ only in them are still folded. Stacks are marked because they
// say where a rank is. The markup consists of control characters, so any name that the user chose must go through
// base::printable.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "job/group.hpp"

namespace starling::job {

/// Returns text such as "rank 3", marked up for use in a report.
std::string format_rank(Process process);

/// The first rank that `format_rank` has marked in the text.
std::optional<Process> first_rank_in(std::string_view text);

/// Marks text as a detail, which a folded line omits if its ranks differ in it. Details do not nest.
std::string as_detail(std::string_view text);

/// Returns the lines of a stack, innermost first, for the end of a report's line.
std::string as_stack(std::span<const std::string> frames);

/// Returns a report as it reads for one rank alone.
std::string strip_markup(std::string_view report);

std::string without_details(std::string_view report);

/// Rewrites the ranks in a report relative to `rank`, as in "r+1", going the shorter way round the ring of ranks.
std::string as_pattern(std::string_view report, int rank, int job_size);

/// Where a rank is, whatever it waits for there.
struct ReportedPlace {
  std::string heading;  ///< The report up to its first comma, such as "in MPI_Recv at heat.c:12".
  std::string stack;    ///< Its first stack, still marked up.

  auto operator<=>(const ReportedPlace&) const = default;
};
ReportedPlace place_in(std::string_view report);

}  // namespace starling::job
