// Rank 0's part: it asks the hosts to describe themselves, and then has them test their links, round by round.
#pragma once

#include <map>
#include <vector>

#include "cli/doctor/agent.hpp"
#include "cli/doctor/analysis/schedule.hpp"
#include "cli/doctor/control_network.hpp"

namespace starling::cli::doctor {

class Coordinator {
 public:
  /// Waits for the other hosts to connect.
  Coordinator(const job::Job& job, Seconds timeout);

  [[nodiscard]] const Survey& survey() const { return survey_; }

  void describe_hosts();
  void test_links(bool all_pairs);

 private:
  /// The key is a host's position in the survey.
  using Messages = std::map<int, Json>;

  /// The hosts work at once. One that does not reply in time has no reply, and is silent from then on.
  Messages ask(const Messages& requests, Seconds limit);

  [[nodiscard]] bool is_worth_testing(Pair pair) const;
  std::vector<LinkFacts> run_round(Round round);

  Seconds timeout_;
  std::vector<Leader> leaders_;
  Agent own_agent_;
  Survey survey_;

  struct Record {
    int passed = 0;
    int failed = 0;
  };
  std::vector<Record> records_;  ///< Of each host's links.
};

}  // namespace starling::cli::doctor
