#include "rma/access_errors.hpp"

#include "base/lock.hpp"

namespace starling::rma {

base::Error refusal_by(int target) {
  return {ErrorClass::rma_range, base::format("an access went to memory that rank {} has not attached", target)};
}

void AccessErrors::note(int target, const base::Error& error) {
  const base::Lock lock(mutex_);
  TargetErrors& errors = by_target_[target];
  if (!errors.unraised) errors.unraised = error;
  const bool concerns_target =
      error.error_class() != ErrorClass::rma_range && error.error_class() != ErrorClass::proc_failed;
  if (!errors.driver_failure && concerns_target) errors.driver_failure = error.what();
  empty_.store(false, std::memory_order_relaxed);
}

void AccessErrors::note_raised(int target, const base::Error& error) {
  const base::Lock lock(mutex_);
  by_target_[target].driver_failure = error.what();
  empty_.store(false, std::memory_order_relaxed);
}

void AccessErrors::note_from_origin(ExposureEnd end, const base::Error& error) {
  const base::Lock lock(mutex_);
  from_origins_.emplace(end, error);
  empty_.store(false, std::memory_order_relaxed);
}

std::vector<std::pair<int, std::string>> AccessErrors::driver_failures() const {
  const base::Lock lock(mutex_);
  std::vector<std::pair<int, std::string>> failures;
  for (const auto& [target, errors] : by_target_) {
    if (errors.driver_failure) failures.emplace_back(target, *errors.driver_failure);
  }
  return failures;
}

void AccessErrors::raise_any(std::optional<int> target, std::optional<ExposureEnd> end) {
  const base::Lock lock(mutex_);
  std::optional<base::Error> error;
  const auto [first, last] = target ? by_target_.equal_range(*target) : std::pair(by_target_.begin(), by_target_.end());
  for (auto entry = first; entry != last && !error; ++entry) error = entry->second.unraised;
  by_target_.erase(first, last);
  if (end) {
    if (const auto passed_on = from_origins_.extract(*end); passed_on && !error) error = passed_on.mapped();
  }
  empty_.store(by_target_.empty() && from_origins_.empty(), std::memory_order_relaxed);
  if (error) throw base::Error(*error);
}

}  // namespace starling::rma
