// Finding out what the ranks are doing: whether they are deadlocked, and their status for whoever asks.
//
// Like the Verdict, it is told the facts and does nothing itself. Ranks say unasked when they have been blocked for a
// while. When all have, and their balances agree, they are asked for their accounts, and only those answers are judged.
// So a rank that is stopped, and cannot answer, is never part of a deadlock. job/supervision.hpp has the proof.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "job/supervision.hpp"
#include "launcher/layout.hpp"

namespace starling::launcher {

class Inquest {
 public:
  struct Conclusion {
    enum class Action : std::uint8_t { none, release_sends, end_job };

    Action action;
    std::string report;
  };

  Inquest(int size, const Layout& layout) : ranks_(size), layout_(layout), hosts_(layout.runs) {}

  void initialized(int rank, int process_id);
  void stopped(int rank) { ranks_[rank].stopped_at = question_; }
  void exited(int rank);
  void heard(int rank, const job::Standing& standing, std::string_view account);

  /// Has every rank asked afresh.
  void ask();

  /// The number of a question to put to every rank. Each is given once.
  [[nodiscard]] std::optional<int> take_question();

  /// Whether every rank that could answer has.
  [[nodiscard]] bool answered() const { return std::ssize(answers_) >= in_mpi_; }

  /// A line for each state that ranks are in, as far as the answers have come.
  [[nodiscard]] std::string status() const;

  [[nodiscard]] std::optional<Conclusion> take_conclusion() { return std::exchange(conclusion_, std::nullopt); }

 private:
  struct Rank {
    job::Standing standing;  ///< As it last said unasked.
    int process_id = 0;      ///< Zero until it has initialised.
    int stopped_at = 0;      ///< The last question that found it stopped.
    bool exited = false;

    [[nodiscard]] bool in_mpi() const {
      return process_id != 0 && !exited && standing.state != job::Standing::State::finished;
    }
  };
  struct Answer {
    job::Standing standing;
    std::string account;
  };

  /// Sums over the ranks that are blocked or have exited.
  struct Totals {
    int ranks = 0;
    int exited = 0;
    int may_be_helped = 0;
    int long_idle = 0;
    int holding_sends = 0;
    int keeping_job = 0;
    std::uint64_t balance = 0;

    void add(const job::Standing& standing, bool has_exited, int sign);
  };
  enum class Finding : std::uint8_t { nothing, needs_buffering, deadlock, suspicion };

  void update(int rank, auto change);
  [[nodiscard]] Finding judge(const Totals& totals) const;
  void conclude();
  [[nodiscard]] std::string account_of(int rank) const;
  [[nodiscard]] std::string accounts(bool with_process_ids) const;

  std::vector<Rank> ranks_;
  const Layout& layout_;
  job::HostMap hosts_;
  Totals unasked_;
  int in_mpi_ = 0;  ///< How many ranks are.
  int question_ = 0;
  bool question_is_new_ = false;
  std::map<int, Answer> answers_;  ///< To the latest question.
  bool proved_ = false;            ///< Whether the last full set of answers showed a deadlock.
  std::optional<Conclusion> conclusion_;
  std::array<bool, 4> reported_{};  ///< By Finding: each is reported once.
};

}  // namespace starling::launcher
