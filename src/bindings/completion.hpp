// The handles and statuses of the calls that start, wait for, test and free requests, and that receive a matched
// message. request/completion.hpp has the behaviour of wait and test.
//
// A `Slot` is MPI_Request, or const MPI_Request for the MPI_Request_get_status calls, which are like the tests but
// leave the requests as they are. Outputs are written before a request's failure is thrown.
#pragma once

#include <optional>

#include "bindings/buffers.hpp"
#include "bindings/handles.hpp"
#include "bindings/status.hpp"
#include "check/request_use.hpp"
#include "tool/call.hpp"

namespace starling::bindings {

/// A request::RequestArray over the user's handles.
template <typename Slot>
class Requests {
 public:
  Requests(Argument<Slot*> slots, int count) : slots_(array_of(slots, count)), count_(count) {}

  [[nodiscard]] int size() const { return count_; }
  [[nodiscard]] Argument<MPI_Request> operator[](int index) const { return slots_[index]; }
  [[nodiscard]] Slot& slot(int index) const { return slots_.value[index]; }

  [[nodiscard, gnu::always_inline]] Request* at(int index) const { return to_object_or_null<Request>(slots_[index]); }
  [[nodiscard]] Request* find(int index) const { return find_object<Request>(slots_.value[index]); }
  [[nodiscard]] std::span<Slot> handles() const { return {slots_.value, static_cast<std::size_t>(count_)}; }
  [[nodiscard]] const void* address() const { return slots_.value; }

 private:
  Argument<Slot*> slots_;
  int count_;
};

/// Passes the valid ones among the current call's requests to the checker.
[[gnu::cold]] void check_use(std::span<const MPI_Request> handles, check::RequestUse use);

[[gnu::always_inline]] inline void check_use(const tool::Call& call, const MPI_Request& handle, check::RequestUse use) {
  if (call.checked()) check_use({&handle, 1}, use);
}
[[gnu::always_inline]] inline void check_use(const tool::Call& call, const Requests<MPI_Request>& requests,
                                             check::RequestUse use) {
  if (call.checked()) check_use(requests.handles(), use);
}

void wait_one(MPI_Request& slot, StatusOutput status);
template <typename Slot>
void test_one(Slot& slot, Output<int> flag, StatusOutput status);

/// Stops waiting at the first request that has failed. Those still under way then get MPI_ERR_PENDING.
void wait_all(const Requests<MPI_Request>& requests, StatusOutput statuses);
template <typename Slot>
void test_all(const Requests<Slot>& requests, Output<int> flag, StatusOutput statuses);

/// `index` is set even if the request has failed. It is MPI_UNDEFINED if none has completed.
void wait_any(const Requests<MPI_Request>& requests, Output<int> index, StatusOutput status);
template <typename Slot>
void test_any(const Requests<Slot>& requests, Output<int> index, Output<int> flag, StatusOutput status);

void wait_some(const Requests<MPI_Request>& requests, Output<int> outcount, int* indices, StatusOutput statuses);
template <typename Slot>
void test_some(const Requests<Slot>& requests, Output<int> outcount, int* indices, StatusOutput statuses);

void start_one(Request& request);
void start_all(const Requests<MPI_Request>& requests);

/// Does nothing to an inactive request.
void cancel_request(Request& request);
void free_request(MPI_Request& slot);

/// Gives the user the handle and status of a matched message. Returns false if there is no message.
bool publish_matched(Ref<MatchedMessage> matched, NewHandle<MatchedMessage> handle, StatusOutput status);
void receive_matched(const tool::Call& call, const InOutHandle<MatchedMessage>& matched, const Buffer& buffer,
                     StatusOutput status);

/// The communicator that the message came on, if the handle is valid.
const base::Object* communicator_of(const MPI_Message* handle);

}  // namespace starling::bindings
