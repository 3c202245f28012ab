// Open MPI's rankfiles, whose lines have the form "rank 0=HOST slot=1:0-2".
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "launcher/options/cpu_list.hpp"
#include "launcher/options/host_list.hpp"

namespace starling::launcher {

struct RankPlace {
  std::string host;
  CpuList cpus;  ///< It is empty if the line has no slot list.
};

/// Returns the place of each rank that the file has, and at least one. A host "+nX" is the Xth of `hosts`, from 0.
std::map<int, RankPlace> parse_rankfile(std::string_view text, std::string_view path, const HostList& hosts);

}  // namespace starling::launcher
