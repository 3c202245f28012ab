// Rank reports, which say in words what a rank is doing, and the merging of many ranks' reports into a few lines.
//
// A report is text with two kinds of markup. Ranks are marked so that "each waits for the next" can be recognised as
// one state. Details are marked so that ranks that differ only in them are still merged. The markup consists of control
// characters, so any name that the user chose must go through base::printable.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "job/group.hpp"

namespace starling::job {

/// Returns text such as "rank 3", marked up for use in a report.
std::string format_rank(Process process);

/// Returns text such as "1, 4-7" for ranks that are in order. A long list is cut short.
std::string as_ranges(const std::vector<int>& ranks);

/// Marks text as a detail, which a merged line omits if its ranks differ in it. Details do not nest.
std::string as_detail(std::string_view text);

/// Returns a report as it reads for one rank alone.
std::string strip_markup(std::string_view report);

/// Returns an entry for each distinct state, such as "  ranks 0-6: in MPI_Barrier at heat.c:40\n". An entry has as many
/// lines as its report. Reports that agree up to their first comma get only a few entries in all.
std::string merge_reports(const std::map<int, std::string>& reports_by_rank, int job_size);

}  // namespace starling::job
