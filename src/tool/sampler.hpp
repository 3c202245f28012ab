// Fills a recording's samples (recording/samples.hpp). No timer interrupts the rank: whenever its state changes, the
// instants that have passed get the state that it had.
//
// A rank has one state, so of the calls that its threads make at once, only one is sampled: that of the thread that
// started MPI, or else the first.
#pragma once

#include <optional>
#include <span>
#include <thread>

#include "job/group.hpp"
#include "progress/wait.hpp"
#include "recording/layout.hpp"

namespace starling::tool::profile {

using recording::Nanoseconds;

struct Awaited {
  recording::Sample::Activity activity = recording::Sample::Activity::working;
  int partner = recording::Sample::unknown_partner;
};

/// The first partner that the wait names. A wait for no rank, as for a file system, counts as work.
Awaited awaited_by(const progress::Waiter& waiter);

/// The caller locks it. Times are on the host's clock.
class Sampler {
 public:
  Sampler(recording::Header& header, std::span<recording::Site> sites) : header_(header), sites_(sites) {}

  void resume(Nanoseconds now);
  void pause(Nanoseconds now);

  void enter(recording::SiteNumber number, Nanoseconds now);
  void leave(Nanoseconds now);

  /// Names the partner for which the current call, or the probe before it, has waited without knowing which it would
  /// be.
  void note_sender(job::Process sender);

  // As for progress::WaitObserver. `after_idling` need only be called if `wants_reason`.
  void after_work(Nanoseconds now);
  [[nodiscard]] bool wants_reason(Nanoseconds now, bool may_sleep) const;
  void after_idling(Nanoseconds now, Awaited awaited, bool may_sleep);

 private:
  [[nodiscard]] bool samples_this_thread() const { return thread_ == std::this_thread::get_id(); }
  void fill(Nanoseconds now) { header_.samples.fill(now + header_.sample_offset, header_.current); }
  void end_call(Nanoseconds now);
  void set_activity(Awaited awaited);
  [[nodiscard]] recording::Site& site() const { return sites_[static_cast<std::size_t>(header_.current.site)]; }

  recording::Header& header_;
  std::span<recording::Site> sites_;
  std::optional<Nanoseconds> unnamed_since_;  ///< From when some samples await a partner that is not known yet.
  std::thread::id main_thread_ = std::this_thread::get_id();
  std::thread::id thread_;  ///< The thread whose call is being sampled, if there is one.
};

}  // namespace starling::tool::profile
