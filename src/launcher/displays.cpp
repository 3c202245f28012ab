#include "launcher/displays.hpp"

#include <sys/wait.h>

#include <utility>

#include "base/system_file.hpp"
#include "base/text.hpp"

namespace starling::launcher {

std::string describe_map(const RankMap& rank_map) {
  std::vector<job::RankSet> by_host(rank_map.hosts.size());
  for (int rank = 0; const job::HostMap::Run& run : rank_map.runs) {
    for (const int end = rank + run.ranks; rank < end; ++rank) by_host[run.host].add(rank);
  }
  std::string text;
  for (std::size_t host = 0; host < by_host.size(); ++host) {
    if (by_host[host].empty()) continue;
    text += base::format("starling: host {} has {}\n", rank_map.hosts[host], by_host[host].text(Plan::max_ranks));
  }
  return text;
}

std::string describe_binding(int rank, std::string_view host, int process, std::string_view cpus) {
  const std::string binding = base::format("bound to CPU{} {}", base::parse_number<int>(cpus) ? "" : "s", cpus);
  return base::format("rank {} on {} (process {}) is {}", rank, host, process, cpus.empty() ? "not bound" : binding);
}

void ExitCodes::add(int rank, int status) {
  ranks_by_code_[WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status)].add(rank);
}

std::vector<std::string> ExitCodes::take_lines() {
  std::vector<std::string> lines;
  for (const auto& [code, ranks] : std::exchange(ranks_by_code_, {})) {
    lines.push_back(base::format("exit code {}: {}", code, ranks.text(Plan::max_ranks)));
  }
  return lines;
}

}  // namespace starling::launcher
