// What a supervisor knows of its own ranks: the state that each last gave unasked, and their replies to the latest
// query.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "job/failures.hpp"
#include "job/supervision/totals.hpp"

namespace starling::job {

class RankTable {
 public:
  explicit RankTable(std::span<const int> ranks);

  void initialized(int rank, int process_id, std::string_view host);
  void state_reported(int rank, const RankState& rank_state, std::string_view report);
  /// The report is a RankInspector's. It stands in for a reply until the rank gives one.
  void inspected(int rank, std::string_view report);
  void exited(int rank);

  // Only a job that tolerates failures has these.
  /// The rank has ended the latest round, whether or not its wrapper has exited.
  void ended(int rank, Fate fate);
  /// Those ranks whose wrappers have not exited may join the new round.
  void round_begun();
  [[nodiscard]] RankSet dead() const;

  /// The sums of the states that the ranks have given unasked.
  [[nodiscard]] const Totals& totals() const { return totals_; }
  [[nodiscard]] bool all_idle() const { return totals_.ranks == std::ssize(ranks_); }
  [[nodiscard]] bool all_exited() const { return totals_.exited == std::ssize(ranks_); }
  /// Whether any such state has come since the last call.
  [[nodiscard]] bool take_change() { return std::exchange(changed_, false); }

  /// Discards the replies to the previous query.
  void begin_query(std::uint32_t number);
  [[nodiscard]] bool all_replied() const { return std::ssize(replies_) + totals_.exited == std::ssize(ranks_); }
  /// The replies so far, in which a rank that has exited needs none. They are not folded.
  [[nodiscard]] Replies replies(int job_size) const;

 private:
  struct Rank {
    RankState rank_state;
    std::string process;  ///< This is empty until the rank has initialised.
    bool exited = false;  ///< Whether it has exited or ended.
    bool wrapper_exited = false;
    bool dead = false;
  };
  struct Reply {
    RankState rank_state;
    std::string report;
  };

  void update(int rank, auto change);

  std::map<int, Rank> ranks_;
  Totals totals_;
  bool changed_ = false;
  std::uint32_t query_ = 0;
  std::map<int, Reply> replies_;  ///< No rank that has exited has one.
};

}  // namespace starling::job
