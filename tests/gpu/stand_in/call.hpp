// What every entry point of the stand-in does around its own work: it takes the one lock that guards all the state,
// counts the call, gives any injected failure, and turns a Refusal into a result.
#pragma once

#include <cstdint>
#include <mutex>

#include "cuda_driver.hpp"

#define STAND_IN_EXPORT extern "C" [[gnu::visibility("default")]]

namespace stand_in {

using namespace cuda_driver;

struct Refusal {
  Result result;
};

inline void require(bool condition, Result otherwise = Result::invalid_value) {
  if (!condition) throw Refusal{otherwise};
}

/// Reports what would be undefined behaviour in the real driver, and aborts.
[[noreturn, gnu::format(printf, 1, 2)]] void misuse(const char* format, ...);

/// The state is never destroyed, since a program may call the driver from its exit handlers.
template <typename State>
State& the() {
  static auto* const state = new State;
  return *state;
}

/// Handles are serial numbers, so that a stale one is always recognised.
std::uint64_t next_serial_number();
std::uint64_t last_serial_number();

template <typename Handle>
Handle new_handle() {
  return reinterpret_cast<Handle>(next_serial_number() << 8);
}

[[nodiscard]] std::unique_lock<std::mutex> lock_driver();

/// Counts a call, and throws a Refusal if it is to fail. `function` is the entry point's __func__.
void begin_call(const char* function);

/// For the few functions that work before cuInit.
Result call_at_any_time(const char* function, auto work) {
  const std::unique_lock lock = lock_driver();
  try {
    begin_call(function);
    work();
    return Result::success;
  } catch (const Refusal& refusal) {
    return refusal.result;
  }
}

/// Throws a Refusal before cuInit, and in a child that was forked after it.
void require_initialized();

Result call(const char* function, auto work) {
  return call_at_any_time(function, [&] {
    require_initialized();
    work();
  });
}

/// Stores a result through a caller's pointer.
template <typename T>
T& output(T* pointer) {
  require(pointer != nullptr);
  return *pointer;
}

}  // namespace stand_in
