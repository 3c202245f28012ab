// What MPI_Wait, MPI_Test and their forms for arrays do: when they make progress, and which requests they complete.
//
// A null or inactive request counts as complete. Every handle in an array is checked before any request is
// completed. The array is read where it lies, and nothing is allocated. Writing statuses and freeing handles is left to
// the caller.
#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <utility>

#include "progress/wait.hpp"
#include "request/request.hpp"

namespace starling::request {

/// A user's array of request handles. `at(index)` is null for a null handle and throws for an invalid one, while
/// `find(index)` is null for both. `address()` tells one array from another.
template <typename Array>
concept RequestArray = requires(const Array& array, int index) {
  { array.size() } -> std::same_as<int>;
  { array.at(index) } -> std::same_as<Request*>;
  { array.find(index) } -> std::same_as<Request*>;
  { array.address() } -> std::same_as<const void*>;
};

/// Null for a request that is null or inactive.
[[gnu::always_inline]] inline Request* if_active(Request* request) {
  return request && request->active() ? request : nullptr;
}

/// What one pass over an array has found.
struct Scan {
  int active = 0;
  int complete = 0;  ///< This counts the interrupted requests too.
  int first_complete = 0;

  /// Whether MPI_Waitany or MPI_Waitsome would return.
  [[nodiscard]] bool satisfied() const { return active == 0 || complete > 0; }
};

namespace detail {

void check_handles(const RequestArray auto& requests) {
  for (int index = 0; index < requests.size(); ++index) static_cast<void>(requests.at(index));
}

/// Also checks every handle.
Scan scan(const RequestArray auto& requests) {
  Scan found;
  for (int index = 0; index < requests.size(); ++index) {
    const Request* request = if_active(requests.at(index));
    if (!request) continue;
    ++found.active;
    if (request->complete_or_interrupted() && found.complete++ == 0) found.first_complete = index;
  }
  return found;
}

/// The requests that the call has already completed are null or inactive by now, and so are left out.
auto describer_of(const RequestArray auto& requests) {
  return [&requests](progress::WaitReasons& reasons) {
    for (int index = 0; index < requests.size(); ++index) {
      if (const Request* request = requests.find(index); request && request->pending()) request->describe(reasons);
    }
  };
}

/// The first request from `index` on that a fault has ended or interrupted, if there is one.
[[gnu::noinline]] std::optional<int> first_faulty(const RequestArray auto& requests, int index) {
  for (; index < requests.size(); ++index) {
    const Request* request = requests.find(index);
    if (!request) continue;
    if (request->interrupted()) return index;
    if (request->complete() && request->outcome().error && is_fault(*request->outcome().error)) return index;
  }
  return std::nullopt;
}

/// Waits for one request of an array. A fault in that or a later one ends the wait too, since the others may depend on
/// ranks that have stopped to recover. `searched` is the fault count at which the array was last searched.
[[gnu::noinline]] void wait_for(const RequestArray auto& requests, int index, std::uint32_t& searched, auto& results) {
  const Request& request = *requests.at(index);
  std::optional<int> faulty;
  progress::wait_until(
      [&] {
        if (request.complete()) return true;
        if (!progress::has_faults()) return false;
        const std::uint32_t count = progress::fault_count();
        return std::exchange(searched, count) != count && (faulty = first_faulty(requests, index));
      },
      describer_of(requests));
  if (faulty) results.fail_early(*faulty, *requests.at(*faulty));
}

/// The size of the array if no request from `index` on is pending.
int first_pending(const RequestArray auto& requests, int index) {
  for (; index < requests.size(); ++index) {
    if (const Request* request = requests.at(index); request && request->pending()) break;
  }
  return index;
}

/// Where this thread's last MPI_Testall stopped. A program that tests one array again and again would otherwise pay for
/// the whole of it each time.
struct TestAllPosition {
  const void* array;
  int size;
  int first_pending;
};
inline constinit thread_local TestAllPosition last_test_all{};

bool none_pending(const RequestArray auto& requests) {
  if (requests.size() == 0) return true;
  TestAllPosition& last = last_test_all;
  if (last.array == requests.address() && last.size == requests.size()) {
    last.first_pending = first_pending(requests, last.first_pending);
    if (last.first_pending < requests.size()) return false;
  }
  // The array is new, or the program may have changed the part that the search has passed.
  const int pending = first_pending(requests, 0);
  for (int index = pending; index < requests.size(); ++index) static_cast<void>(requests.at(index));
  last = {requests.address(), requests.size(), pending};
  return pending == requests.size();
}

}  // namespace detail

/// MPI_Test. Returns true if the active request is complete.
inline bool test(const Request& request) {
  if (request.complete()) return true;
  return progress::poll_for([&] { return request.complete(); },
                            [&](progress::WaitReasons& reasons) { request.describe(reasons); });
}

/// Waits for each request in turn, and passes it to `results.add_complete(index, request)`, or calls
/// `results.add_inactive()`. Once `results.failed()`, it waits no more, and calls `results.add_pending(index, request)`
/// for the requests that are still under way. `results.fail_early(index, request)` announces a fault in a request that
/// is yet to be passed. The handles have been checked.
void complete_all(const RequestArray auto& requests, auto& results) {
  std::uint32_t searched = 0;
  for (int index = 0; index < requests.size(); ++index) {
    Request* request = requests.at(index);
    const auto completes_in_a_wait = [&] {
      if (request->pending() && !results.failed()) detail::wait_for(requests, index, searched, results);
      return request->complete();
    };
    if (request && (request->complete() || completes_in_a_wait())) [[likely]] {
      results.add_complete(index, *request);
    } else if (if_active(request)) {
      results.add_pending(index, *request);
    } else {
      results.add_inactive();
    }
  }
}

/// MPI_Waitall.
void wait_all(const RequestArray auto& requests, auto& results) {
  detail::check_handles(requests);
  complete_all(requests, results);
}

/// MPI_Testall. Returns true if no request is pending, and the caller then calls `complete_all`.
bool test_all(const RequestArray auto& requests) {
  return progress::poll_for([&] { return detail::none_pending(requests); }, detail::describer_of(requests));
}

/// For an MPI_Testall that has found a pending request. If a fault has ended or interrupted some request, this
/// treats them all as MPI_Waitall would.
void complete_all_if_faulty(const RequestArray auto& requests, auto& results) {
  const std::optional<int> faulty = detail::first_faulty(requests, 0);
  if (!faulty) return;
  results.fail_early(*faulty, *requests.at(*faulty));
  complete_all(requests, results);
}

/// MPI_Waitany. The request to complete is `first_complete`.
Scan wait_any(const RequestArray auto& requests) {
  Scan found;
  progress::wait_until([&] { return (found = detail::scan(requests)).satisfied(); }, detail::describer_of(requests));
  return found;
}

/// MPI_Waitsome, which goes on with `complete_some`.
Scan wait_some(const RequestArray auto& requests) {
  progress::poll();  // The standard promises that requests which are always ready do not starve the others.
  return wait_any(requests);
}

/// MPI_Testany and MPI_Testsome.
Scan test_any(const RequestArray auto& requests) {
  Scan found;
  progress::poll_for([&] { return (found = detail::scan(requests)).satisfied(); }, detail::describer_of(requests));
  return found;
}

/// Calls `visit(index, request)` for as many complete requests as the scan found.
void complete_some(const RequestArray auto& requests, const Scan& found, auto visit) {
  for (int index = found.first_complete, left = found.complete; index < requests.size() && left > 0; ++index) {
    Request* request = requests.at(index);
    if (!request || !request->complete_or_interrupted()) continue;
    --left;
    visit(index, *request);
  }
}

}  // namespace starling::request
