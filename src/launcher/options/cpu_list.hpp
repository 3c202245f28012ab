// Lists of CPUs as users write them. Only the host that runs a rank can tell which CPUs a list means.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "job/cpus.hpp"

namespace starling::launcher {

/// MPICH and Intel MPI use the kernel's numbers. Open MPI counts the allowed cores, or hardware threads, from 0 in the
/// order of the topology.
enum class CpuNumbering { kernel, logical };

struct CpuRange {
  static constexpr int open_end = job::max_cpus;  ///< As `last`, it stands for the last CPU that there is.
  static constexpr int whole_machine = -1;

  CpuNumbering numbering = CpuNumbering::kernel;
  int first = 0;
  int last = 0;
  int package = whole_machine;    ///< The package within which logical numbers count.
  std::optional<int> hwthread{};  ///< The one hardware thread to take of each core, if not all.

  bool operator==(const CpuRange&) const = default;
};

using CpuList = std::vector<CpuRange>;

/// Parses text such as "0-3,8". The result is never empty.
CpuList parse_cpu_list(std::string_view text, CpuNumbering numbering, char separator = ',');

/// Parses a list of the kernel's CPUs for each rank, such as "0+2,4-7", whose separators are ',' and '+'.
std::vector<CpuList> parse_cpu_lists(std::string_view text, char between_ranks, char between_ranges);

/// Parses a rankfile's slot list, such as "1-2", "1:0,2", "0:*;1:0", "0:0,1:0", "S0:C1" or "0:1:0".
CpuList parse_slot_list(std::string_view text);

/// Makes a list of one CPU for each CPU of the list, in order.
std::vector<CpuList> one_cpu_each(const CpuList& list);

}  // namespace starling::launcher
