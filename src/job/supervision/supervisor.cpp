#include "job/supervision/supervisor.hpp"

#include <algorithm>

#include "base/system_file.hpp"
#include "base/wire_format.hpp"
#include "job/recordings.hpp"
#include "job/source_lines.hpp"

namespace starling::job {
namespace {

using LinkKind = LinkMessage::Kind;

/// A child stops waiting this much sooner than its parent, so that the replies which it has still arrive in time.
constexpr std::chrono::milliseconds time_for_each_level{200};

}  // namespace

Supervisor::Supervisor(Environment& environment, int job_size, std::span<const int> own_ranks, bool has_parent)
    : environment_(environment), job_size_(job_size), has_parent_(has_parent), ranks_(own_ranks), detector_(job_size) {
  if (std::ranges::count(own_ranks, 0) > 0) collector_.emplace(job_size);
}

void Supervisor::add_finding(int rank, std::string_view bytes) {
  add_checked();
  std::string_view explanation = bytes;
  if (!finding_keys_.emplace(base::take_field(explanation, '\0')).second) return;
  if (has_parent_) return environment_.send_up({LinkKind::finding, rank, 0, std::string(bytes)});
  environment_.print(finding_line(rank, explanation));
}

void Supervisor::add_checked() {
  if (!std::exchange(checked_, true) && has_parent_) environment_.send_up({LinkKind::checked});
}

void Supervisor::add_recording(std::string snapshot) {
  if (has_parent_) return environment_.send_up({LinkKind::recording, 0, 0, std::move(snapshot)});
  if (collector_) collector_->add(snapshot);
}

void Supervisor::write_recordings() {
  if (!collector_) return;
  for (const std::string& remark : collector_->write(find_source_lines)) environment_.print(remark);
  collector_.reset();
}

void Supervisor::print_findings_summary(bool job_failed) {
  if (has_parent_ || !std::exchange(checked_, false) || (finding_keys_.empty() && job_failed)) return;
  environment_.print(findings_summary(static_cast<int>(finding_keys_.size())));
}

/// A child that joins during a query is not waited for.
void Supervisor::child_joined(int child) {
  children_[child] = {.replies = Replies{{}, MergedReports(job_size_)}};
  changed_ = true;
}

void Supervisor::from_child(int child, const LinkMessage& message) {
  Child& known = children_.at(child);
  std::string_view bytes = message.bytes;
  if (known.gone) return;
  switch (message.kind) {
    case LinkKind::totals:
      known.totals = Totals::take(bytes, job_size_);
      changed_ = true;
      return;
    case LinkKind::replies:
      if (query_ && message.value == query_->number) known.replies = Replies::decode(bytes, job_size_);
      return;
    case LinkKind::farewell: {
      Replies last = Replies::decode(bytes, job_size_);
      known = {last.totals, std::move(last), true};
      changed_ = true;
      return;
    }
    case LinkKind::finding:
      return add_finding(message.value, bytes);
    case LinkKind::checked:
      return add_checked();
    case LinkKind::status_wanted:
      return ask_for_status();
    case LinkKind::recording:
      return add_recording(message.bytes);
    case LinkKind::recordings_wanted:
      return ask_for_recordings();
    default:
      base::fail_garbled();
  }
}

void Supervisor::child_left(int child) {
  if (Child& known = children_.at(child); !known.gone) known = {.gone = true};
  changed_ = true;
}

void Supervisor::from_parent(const LinkMessage& message, base::Clock::time_point now) {
  if (message.kind < LinkKind::query) base::fail_garbled();
  if (message.kind <= LinkKind::recording_query) return begin_query(message, now);
  environment_.send_down(message);
}

void Supervisor::parent_left() {
  if (said_farewell_) return;
  has_parent_ = false;
  query_.reset();
}

void Supervisor::ask_for_status(std::chrono::milliseconds time_limit) {
  if (has_parent_) return environment_.send_up({LinkKind::status_wanted});
  if (!deadline()) status_wanted_ = time_limit;
}

void Supervisor::ask_for_recordings() {
  stop_detecting();
  if (std::exchange(recordings_asked_for_, true)) return;
  if (has_parent_) return environment_.send_up({LinkKind::recordings_wanted});
  recording_query_wanted_ = true;
}

bool Supervisor::finished() const {
  return ranks_.all_exited() && std::ranges::all_of(children_, [](const auto& child) { return child.second.gone; });
}

/// These are all zero while a rank is known not to be idle. So the busy ranks of a subtree cause no messages above it.
Totals Supervisor::totals() const {
  if (!ranks_.all_idle()) return {};
  Totals sum = ranks_.totals();
  for (const auto& [number, child] : children_) {
    if (child.totals.ranks == 0 && !child.gone) return {};
    sum.add(child.totals);
  }
  return sum;
}

Replies Supervisor::replies() const {
  Replies all = ranks_.replies(job_size_);
  for (const auto& [number, child] : children_) {
    if (child.replies) all.add(*child.replies);
  }
  if (!has_parent_) all.reports.add_for_the_rest("no answer");
  all.reports.fold();
  return all;
}

void Supervisor::advance(base::Clock::time_point now) {
  changed_ |= ranks_.take_change();
  do {
    has_parent_ ? report_to_parent() : start_query_if_called_for(now);
  } while (try_to_end_query(now));
}

void Supervisor::report_to_parent() {
  if (!std::exchange(changed_, false) || said_farewell_) return;
  said_farewell_ = finished();
  if (said_farewell_) return environment_.send_up({LinkKind::farewell, 0, 0, replies().encode()});
  const Totals sum = totals();
  if (!std::exchange(reported_idle_, sum.ranks > 0) && !reported_idle_) return;
  LinkMessage message{LinkKind::totals};
  sum.put(message.bytes);
  environment_.send_up(message);
}

/// A status query is never interrupted. It may take the place of the detector's, which is then begun again.
void Supervisor::start_query_if_called_for(base::Clock::time_point now) {
  if (deadline()) return;
  if (std::exchange(recording_query_wanted_, false)) {
    constexpr auto limit = std::chrono::milliseconds(time_for_recordings) / 3;
    return begin_query({LinkKind::recording_query, ++last_query_, limit.count()}, now);
  }
  if (const std::optional<std::chrono::milliseconds> limit = std::exchange(status_wanted_, std::nullopt)) {
    changed_ = true;
    return begin_query({LinkKind::status_query, ++last_query_, static_cast<std::int32_t>(limit->count())}, now);
  }
  const bool suspected = std::exchange(changed_, false) && detector_.suspects(totals());
  if ((std::exchange(query_wanted_, false) || suspected) && detecting_) {
    begin_query({LinkKind::query, ++last_query_}, now);
  }
}

void Supervisor::begin_query(LinkMessage query, base::Clock::time_point now) {
  query_ = {query.kind, query.value, std::nullopt};
  if (query.kind != LinkKind::query) {
    query_->deadline = now + std::chrono::milliseconds(query.detail);
    query.detail = std::max<std::int32_t>(0, query.detail - static_cast<std::int32_t>(time_for_each_level.count()));
  }
  ranks_.begin_query(query.value);
  for (auto& [number, child] : children_) {
    if (!child.gone) child.replies.reset();
  }
  environment_.send_down(query);
}

bool Supervisor::try_to_end_query(base::Clock::time_point now) {
  if (!query_) return false;
  const auto has_replied = [](const auto& child) { return child.second.replies || child.second.gone; };
  const bool ranks_replied = query_->kind == LinkKind::recording_query || ranks_.all_replied();
  const bool complete = ranks_replied && std::ranges::all_of(children_, has_replied);
  if (!complete && now < query_->deadline.value_or(base::Clock::time_point::max())) return false;

  const Query query = *query_;
  query_.reset();
  if (has_parent_) {
    environment_.send_up({LinkKind::replies, query.number, 0, replies().encode()});
  } else if (query.kind == LinkKind::recording_query) {
    write_recordings();
    environment_.send_down({LinkKind::recordings_written});
  } else if (query.kind == LinkKind::status_query) {
    environment_.send_down({LinkKind::status, 0, 0, replies().reports.text(MergedReports::Processes::shown)});
  } else if (detecting_) {
    conclude(replies());
  }
  return true;
}

void Supervisor::conclude(const Replies& replies) {
  using Action = DeadlockDetector::Conclusion::Action;
  auto [action, report] = detector_.conclude(replies, ranks_.dead());
  query_wanted_ |= action == Action::query_again;
  if (action == Action::end_job) return environment_.end_job(std::move(report));
  if (!report.empty()) environment_.print(report);
  if (action != Action::release_sends) return;
  checked_ = true;
  finding_keys_.emplace("buffering");
  environment_.send_down({LinkKind::release_sends});
}

}  // namespace starling::job
