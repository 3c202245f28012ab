#include <nlohmann/json.hpp>

#include "base/system_file.hpp"
#include "launcher/options/text_file.hpp"
#include "launcher/schedulers/flux.hpp"

namespace starling::launcher {
namespace {

/// Expands a set of numbers such as "0-3,7", which may be in brackets.
std::vector<int> expand_idset(const std::string& text) {
  std::vector<int> numbers;
  if (text.empty()) return numbers;
  for (const std::string& word : expand_slurm_nodes(text.starts_with('[') ? text : "[" + text + "]")) {
    const std::optional<int> number = base::parse_number<int>(word);
    if (!number) fail(ErrorClass::arg, "{} is not a set of numbers", in_quotes(text));
    numbers.push_back(*number);
  }
  return numbers;
}

void require_few_enough(std::size_t hosts) {
  if (hosts > max_hosts) fail(ErrorClass::arg, "a job has at most {} hosts", base::grouped(max_hosts));
}

}  // namespace

Allocation parse_flux_resources(std::string_view text) try {
  const nlohmann::json resources = nlohmann::json::parse(text);
  const nlohmann::json& execution = resources.at("execution");
  std::map<int, int> cores_by_rank;
  for (const nlohmann::json& entry : execution.at("R_lite")) {
    const int cores = static_cast<int>(expand_idset(entry.at("children").value("core", "")).size());
    for (const int rank : expand_idset(entry.at("rank").get<std::string>())) cores_by_rank[rank] = cores;
    require_few_enough(cores_by_rank.size());
  }
  std::vector<std::string> names;
  for (const nlohmann::json& list : execution.at("nodelist")) {
    for (std::string& name : expand_slurm_nodes(list.get<std::string>())) names.push_back(std::move(name));
    require_few_enough(names.size());
  }
  if (names.size() != cores_by_rank.size()) {
    fail(ErrorClass::arg, "it has {} ranks and {} hosts", cores_by_rank.size(), names.size());
  }

  // The hosts are listed in the order of their brokers' ranks.
  Allocation allocation;
  allocation.scheduler = Scheduler::flux;
  for (auto name = names.begin(); const auto& [rank, cores] : cores_by_rank) {
    allocation.add({*name, cores}, {*name, rank});
    ++name;
  }
  if (allocation.hosts.empty()) fail(ErrorClass::arg, "it has no cores");
  return allocation;
} catch (const nlohmann::json::exception& error) {
  fail(ErrorClass::arg, "{}", base::printable(error.what()));
}

}  // namespace starling::launcher
