#include "recording/samples.hpp"

#include <algorithm>
#include <bit>

#include "recording/layout.hpp"

namespace starling::recording {

void SampleLog::fill(Nanoseconds time, const Sample& sample) {
  while (due(time)) {
    if (count_ == capacity) {
      halve();
    } else {
      samples_[count_++] = sample;
    }
  }
}

void SampleLog::coarsen(Nanoseconds interval) {
  while (interval_ < interval) halve();
}

void SampleLog::halve() {
  const auto skipped = static_cast<std::uint32_t>(first_ / interval_ % 2);
  count_ = (count_ + 1 - skipped) / 2;
  for (std::uint32_t index = 0; index < count_; ++index) samples_[index] = samples_[2 * index + skipped];
  first_ += skipped * interval_;
  interval_ *= 2;
}

std::span<Sample> SampleLog::since(Nanoseconds time) {
  const Nanoseconds earlier = std::clamp<Nanoseconds>((time - first_ + interval_ - 1) / interval_, 0, count_);
  return {samples_.begin() + earlier, samples_.begin() + count_};
}

bool SampleLog::intact() const {
  return count_ <= capacity && interval_ >= first_interval && interval_ <= longest_time / capacity &&
         std::has_single_bit(static_cast<std::uint64_t>(interval_)) && is_time(first_) && first_ % interval_ == 0;
}

}  // namespace starling::recording
