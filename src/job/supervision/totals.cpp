#include "job/supervision/totals.hpp"

#include <array>

#include "base/wire_format.hpp"

namespace starling::job {
namespace {

constexpr std::array counts_of_ranks{&Totals::ranks,     &Totals::exited,        &Totals::may_wake_externally,
                                     &Totals::long_idle, &Totals::holding_sends, &Totals::keeping_job};
constexpr std::array wrapping_sums{&Totals::balance, &Totals::notices};

}  // namespace

Totals Totals::of(const RankState& rank_state, bool has_exited) {
  if (!has_exited && rank_state.activity != RankState::Activity::blocked) return {};
  return {.ranks = 1,
          .exited = has_exited,
          .may_wake_externally = rank_state.may_wake_externally != 0,
          .long_idle = rank_state.long_idle != 0 || has_exited,
          .holding_sends = rank_state.holds_sends != 0,
          .keeping_job = rank_state.keep_job != 0,
          .balance = rank_state.balance,
          .notices = has_exited ? 0 : std::uint32_t{rank_state.notices}};
}

void Totals::add(const Totals& others, int sign) {
  for (const auto count : counts_of_ranks) this->*count += sign * others.*count;
  for (const auto sum : wrapping_sums) this->*sum += sign * others.*sum;
}

void Totals::put(std::string& bytes) const {
  for (const auto count : counts_of_ranks) base::put_number(bytes, static_cast<std::int32_t>(this->*count));
  for (const auto sum : wrapping_sums) base::put_long_number(bytes, this->*sum);
}

Totals Totals::take(std::string_view& bytes, int job_size) {
  Totals totals;
  for (const auto count : counts_of_ranks) totals.*count = base::take_number_up_to(bytes, job_size);
  for (const auto sum : wrapping_sums) totals.*sum = base::take_long_number(bytes);
  return totals;
}

void Replies::add(Replies others) {
  totals.add(others.totals);
  reports.add(std::move(others.reports));
}

std::string Replies::encode() const {
  std::string bytes;
  totals.put(bytes);
  reports.put(bytes);
  return bytes;
}

Replies Replies::decode(std::string_view bytes, int job_size) {
  return {Totals::take(bytes, job_size), MergedReports::take(bytes, job_size)};
}

}  // namespace starling::job
