#include "job/supervision/rank_table.hpp"

#include "base/text.hpp"

namespace starling::job {

RankTable::RankTable(std::span<const int> ranks) {
  for (const int rank : ranks) ranks_.try_emplace(ranks_.end(), rank);
}

void RankTable::update(int rank, auto change) {
  Rank& known = ranks_.at(rank);
  totals_.add(Totals::of(known.rank_state, known.exited), -1);
  change(known);
  totals_.add(Totals::of(known.rank_state, known.exited));
  if (known.exited) replies_.erase(rank);
  changed_ = true;
}

void RankTable::initialized(int rank, int process_id, std::string_view host) {
  update(rank, [&](Rank& known) {
    known = {.rank_state = {}, .process = base::format("process {} on {}", process_id, base::printable(host))};
  });
}

/// A reply has no report if only the progress thread is in MPI, and then leaves the rank to be inspected.
void RankTable::state_reported(int rank, const RankState& rank_state, std::string_view report) {
  if (rank_state.query == 0) return update(rank, [&](Rank& known) { known.rank_state = rank_state; });
  if (rank_state.query != query_ || report.empty() || ranks_.at(rank).exited) return;
  replies_[rank] = {rank_state, std::string(report)};
}

void RankTable::inspected(int rank, std::string_view report) {
  if (!ranks_.at(rank).exited) replies_.try_emplace(rank, Reply{{}, std::string(report)});
}

void RankTable::exited(int rank) {
  update(rank, [](Rank& known) { known.exited = known.wrapper_exited = true; });
}

void RankTable::ended(int rank, Fate fate) {
  update(rank, [&](Rank& known) {
    known.rank_state = {};
    known.exited = true;
    known.dead = fate == Fate::failed;
  });
}

void RankTable::round_begun() {
  for (const auto& [rank, known] : ranks_) {
    if (known.exited && !known.wrapper_exited) update(rank, [](Rank& joining) { joining = {}; });
  }
}

RankSet RankTable::dead() const {
  RankSet dead;
  for (const auto& [rank, known] : ranks_) {
    if (known.dead) dead.add(rank);
  }
  return dead;
}

void RankTable::begin_query(std::uint32_t number) {
  query_ = number;
  replies_.clear();
}

Replies RankTable::replies(int job_size) const {
  Replies all{{}, MergedReports(job_size)};
  for (const auto& [rank, known] : ranks_) {
    if (const auto reply = replies_.find(rank); reply != replies_.end()) {
      all.totals.add(Totals::of(reply->second.rank_state, false));
      all.reports.add(rank, reply->second.report, known.process);
    } else if (known.exited) {
      all.totals.add(Totals::of(known.rank_state, true));
      all.reports.add(rank, known.dead ? "dead" : "exited");
    } else if (known.rank_state.activity == RankState::Activity::blocked) {
      // A rank needs up to a tenth of a second of CPU to find its source lines, so on an oversubscribed host it may
      // reply late.
      all.reports.add(rank, "waiting in MPI, but has not yet said for what", known.process);
    }
  }
  return all;
}

}  // namespace starling::job
