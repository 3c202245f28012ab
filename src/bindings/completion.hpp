// Starting, waiting for, testing and freeing users' requests, and receiving their claimed messages.
//
// Null and inactive requests count as complete, with an empty status. An array is checked whole before anything is done
// to it, is read where it lies, and costs no allocation. A `Slot` is MPI_Request, or const MPI_Request for the
// MPI_Request_get_status calls, which are the tests but leave the requests as they are. Outputs are
// written before a request's failure is thrown.
#pragma once

#include <optional>

#include "bindings/buffers.hpp"
#include "bindings/handles.hpp"
#include "bindings/status.hpp"
#include "tool/call.hpp"

namespace starling::bindings {

template <typename Slot>
class Requests {
 public:
  Requests(Argument<Slot*> slots, int count) : slots_(array_of(slots, count)), count_(count) {}

  [[nodiscard]] int size() const { return count_; }
  [[nodiscard]] Argument<MPI_Request> operator[](int index) const { return slots_[index]; }
  [[nodiscard]] Slot& slot(int index) const { return slots_.value[index]; }

 private:
  Argument<Slot*> slots_;
  int count_;
};

void wait_one(MPI_Request& slot, StatusOutput status);
template <typename Slot>
void test_one(Slot& slot, Output<int> flag, StatusOutput status);

/// It stops waiting at the first request that has failed. Those still under way are then MPI_ERR_PENDING.
void wait_all(const Requests<MPI_Request>& requests, StatusOutput statuses);
template <typename Slot>
void test_all(const Requests<Slot>& requests, Output<int> flag, StatusOutput statuses);

/// The index is MPI_UNDEFINED unless a request has completed, even in failure.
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

/// Whether there is a message.
bool hand_over(Ref<Message> claimed, NewHandle<Message> handle, StatusOutput status);
void receive_claimed(const tool::Call& call, const HeldHandle<Message>& claimed, const Buffer& room,
                     StatusOutput status);

/// The communicator that the message came on, if the handle is valid.
const base::Object* scope_of(const MPI_Message* handle);

}  // namespace starling::bindings
