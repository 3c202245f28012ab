#include "launcher/diagnosis/notice_publisher.hpp"

namespace starling::launcher {

void NoticePublisher::publish(const job::Notice& notice) { log_.append(notice); }

std::vector<job::Notice> NoticePublisher::take_new() {
  std::vector<job::Notice> notices;
  while (taken_ < log_.count()) notices.push_back(log_.at(taken_++));
  // A process that has outlived its wrapper holds back the rank's later rounds.
  const std::size_t declared = notices.size();
  for (std::size_t index = 0; index < declared; ++index) {
    const std::optional<int> round = log_.round_of(notices[index].process);
    const auto rank = static_cast<int>(notices[index].process.rank);
    if (round && gone_.contains(rank)) publish_absence(rank, gone_[rank] + 1);
  }
  while (taken_ < log_.count()) notices.push_back(log_.at(taken_++));
  return notices;
}

void NoticePublisher::round_begun(int round) {
  if (round <= round_) return;
  round_ = round;
  for (const auto& [rank, claims] : gone_) publish_absence(rank, claims + 1);
}

void NoticePublisher::gone(int rank, int claims) {
  gone_[rank] = claims;
  publish_absence(rank, claims + 1);
}

void NoticePublisher::publish_absence(int rank, int first_round) {
  if (first_round > 1 && !log_.has(log_.name_of(rank, first_round - 1))) return;
  for (int round = first_round; round <= round_; ++round) publish({log_.name_of(rank, round), job::Fate::failed});
}

void NoticePublisher::complain(Complaint complaint, RunningClock::Time now) {
  complaints_.emplace(now + patience_, std::move(complaint));
}

std::optional<RunningClock::Time> NoticePublisher::next_judgement() const {
  return complaints_.empty() ? std::nullopt : std::optional(complaints_.begin()->first);
}

std::optional<NoticePublisher::Complaint> NoticePublisher::take_upheld(RunningClock::Time now) {
  while (!complaints_.empty() && complaints_.begin()->first <= now) {
    Complaint complaint = std::move(complaints_.begin()->second);
    complaints_.erase(complaints_.begin());
    if (!log_.has(complaint.from) && !log_.has(complaint.about)) return complaint;
  }
  return std::nullopt;
}

}  // namespace starling::launcher
