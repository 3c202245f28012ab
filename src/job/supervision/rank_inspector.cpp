#include "job/supervision/rank_inspector.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "job/ancestry.hpp"
#include "job/rank_report.hpp"

namespace starling::job {
namespace {

// Together these two must be well within Supervisor::status_time_limit.
/// A rank that waits or polls briskly has begun to answer by this time.
constexpr std::chrono::milliseconds time_to_answer{200};
constexpr std::chrono::milliseconds time_for_stacks{2500};

/// Nothing says when a rank has stopped polling, so a note lasts this long, or for two of the rank's intervals between
/// notes if that is longer.
constexpr std::chrono::seconds shortest_life_of_note{30};

}  // namespace

void RankInspector::begin(const std::vector<Subject>& subjects) {
  inspection_.reset();
  silent_.clear();
  for (const Subject& subject : subjects) silent_.emplace(subject.rank, subject);
  deadline_ = base::Clock::now() + time_to_answer;
}

bool RankInspector::observe(int rank, const RankMessage& message) {
  const RankMessage::Kind kind = message.kind;
  if (kind == RankMessage::Kind::answering) {
    silent_.erase(rank);
  } else if (kind == RankMessage::Kind::poll_note) {
    const base::Clock::time_point now = base::Clock::now();
    PollNote& note = notes_.try_emplace(rank, PollNote{"", now}).first->second;
    note = {std::string(message.payload().value_or("")), now,
            now + std::max<base::Clock::duration>(shortest_life_of_note, 2 * (now - note.taken))};
  } else if (const auto reported = message.rank_state();
             reported && reported->state.activity != RankState::Activity::active) {
    notes_.erase(rank);
  }
  return kind == RankMessage::Kind::answering || kind == RankMessage::Kind::poll_note;
}

void RankInspector::watch(PollSet& poll_set) const {
  poll_set.until(deadline_);
  if (inspection_) poll_set.for_input(inspection_->descriptor());
}

std::vector<RankInspector::Report> RankInspector::serve(const PollSet& poll_set) {
  std::vector<Report> reports;
  const bool starting = !inspection_ && due(deadline_);
  if (starting) start_inspection(reports);
  if (!inspection_) return reports;
  const bool finished = (starting || poll_set.ready(inspection_->descriptor())) && inspection_->advance();
  if (!finished && !due(deadline_)) return reports;

  for (std::size_t index = 0; const InspectedStack& stack : inspection_->stacks()) {
    const auto subject = silent_.find(inspected_[index++]);
    if (subject == silent_.end()) continue;
    const std::string place = stack.lines.empty() ? "\nno stack: " + stack.obstacle : as_stack(stack.lines);
    reports.push_back({subject->first, activity_of(subject->second) + place});
  }
  inspection_.reset();
  deadline_.reset();
  return reports;
}

/// A stopped rank is left alone, since a debugger may have it.
void RankInspector::start_inspection(std::vector<Report>& reports) {
  std::vector<pid_t> processes;
  inspected_.clear();
  for (const auto& [rank, subject] : silent_) {
    if (is_stopped(subject.process)) {
      reports.emplace_back(rank, "stopped by a signal or a debugger");
    } else {
      inspected_.push_back(rank);
      processes.push_back(subject.process);
    }
  }
  deadline_.reset();
  if (processes.empty()) return;
  inspection_.emplace(processes);
  deadline_ = base::Clock::now() + time_for_stacks;
}

std::string RankInspector::activity_of(const Subject& subject) const {
  if (subject.phase == Subject::Phase::before_mpi) return "running, before MPI_Init";
  if (subject.phase == Subject::Phase::after_mpi) return "running, after MPI_Finalize";
  const auto note = notes_.find(subject.rank);
  if (note == notes_.end() || due(note->second.expires)) return "running, and not waiting in MPI";
  const auto age = std::chrono::ceil<std::chrono::seconds>(base::Clock::now() - note->second.taken);
  return note->second.report + as_detail(base::format("\nthat poll was within the last {} s", age.count()));
}

}  // namespace starling::job
