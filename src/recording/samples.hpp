// What a rank was doing at evenly spaced instants. The instants are the multiples of a power of two on the job's clock,
// so all ranks sample the same ones without agreeing on anything. When a log is full, it drops every other sample and
// doubles its interval.
#pragma once

#include <array>
#include <cstdint>
#include <span>

namespace starling::recording {

using Nanoseconds = std::int64_t;

/// A call site's position in its rank's recording.
enum class SiteNumber : std::uint16_t { none = UINT16_MAX };

struct Sample {
  enum class Activity : std::uint32_t {
    unknown,  ///< Recording is off.
    outside,  ///< The rank is between the calls at `previous` and `site`.
    working,
    awaiting_message,  ///< The rank is idle until a point-to-point send or receive goes on.
    awaiting_rank,     ///< The rank is idle until another plays its part in a collective or a window's epoch.
  };
  static constexpr std::int32_t unknown_partner = -1;

  Activity activity = Activity::unknown;
  SiteNumber site = SiteNumber::none;
  SiteNumber previous = SiteNumber::none;
  std::int32_t partner = unknown_partner;  ///< The world rank that is awaited.

  [[nodiscard]] bool awaiting() const { return activity >= Activity::awaiting_message; }
  [[nodiscard]] bool in_call() const { return activity >= Activity::working; }
};

class SampleLog {
 public:
  static constexpr std::uint32_t capacity = 2048;
  static constexpr Nanoseconds first_interval = 1 << 14;

  SampleLog() = default;
  explicit SampleLog(Nanoseconds start) : first_((start / first_interval + 1) * first_interval) {}

  /// Whether an instant up to `time` has no sample yet.
  [[nodiscard]] bool due(Nanoseconds time) const { return time >= end(); }

  /// Gives this sample to all such instants.
  void fill(Nanoseconds time, const Sample& sample);

  /// Keeps only the samples at the multiples of `interval`, which is a power of two.
  void coarsen(Nanoseconds interval);

  /// The samples of `time` and later.
  [[nodiscard]] std::span<Sample> since(Nanoseconds time);

  [[nodiscard]] std::span<const Sample> samples() const { return {samples_.data(), count_}; }
  [[nodiscard]] Nanoseconds first() const { return first_; }
  [[nodiscard]] Nanoseconds interval() const { return interval_; }

  /// For a log from another process, which may have overwritten it.
  [[nodiscard]] bool intact() const;

 private:
  [[nodiscard]] Nanoseconds end() const { return first_ + count_ * interval_; }
  void halve();

  Nanoseconds first_ = 0;
  Nanoseconds interval_ = first_interval;
  std::uint32_t count_ = 0;
  std::array<Sample, capacity> samples_{};
};

}  // namespace starling::recording
