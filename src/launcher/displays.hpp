// The text that --display-map, --report-bindings and -print-all-exitcodes ask for.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "job/rank_set.hpp"
#include "launcher/placement/rank_map.hpp"

namespace starling::launcher {

/// Returns a line for each host that has ranks.
std::string describe_map(const RankMap& rank_map);

/// `cpus` is empty if the rank is not bound.
std::string describe_binding(int rank, std::string_view host, int process, std::string_view cpus);

class ExitCodes {
 public:
  /// `status` is from waitpid.
  void add(int rank, int status);
  /// Returns a line for each code, as a shell would give it, and forgets them.
  std::vector<std::string> take_lines();

 private:
  std::map<int, job::RankSet> ranks_by_code_;
};

}  // namespace starling::launcher
