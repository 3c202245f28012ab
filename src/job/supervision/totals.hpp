// Sums over ranks, which are all that the deadlock detector needs to know of their states.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "job/supervision.hpp"
#include "job/supervision/merged_reports.hpp"

namespace starling::job {

/// Only idle ranks count, which are those that are blocked or have exited.
struct Totals {
  std::int64_t ranks = 0;
  std::int64_t exited = 0;
  std::int64_t may_wake_externally = 0;
  std::int64_t long_idle = 0;
  std::int64_t holding_sends = 0;
  std::int64_t keeping_job = 0;
  // These two wrap around.
  std::uint64_t balance = 0;
  std::uint64_t notices = 0;

  static Totals of(const RankState& rank_state, bool has_exited);

  /// Subtracts if the sign is -1.
  void add(const Totals& others, int sign = +1);

  // See base/wire_format.hpp.
  void put(std::string& bytes) const;
  static Totals take(std::string_view& bytes, int job_size);
};

/// What some ranks have replied to one query.
struct Replies {
  Totals totals;
  MergedReports reports;

  void add(Replies others);

  [[nodiscard]] std::string encode() const;
  /// Throws an Error if the bytes are garbled.
  static Replies decode(std::string_view bytes, int job_size);
};

}  // namespace starling::job
