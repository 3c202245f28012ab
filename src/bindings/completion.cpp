#include "bindings/completion.hpp"

#include "bindings/generalized.hpp"
#include "bindings/raise.hpp"
#include "request/completion.hpp"

namespace starling::bindings {
namespace {

/// The user has now been told of the request's completion.
[[gnu::always_inline]] inline void retire(MPI_Request& slot, Request& request) {
  request.run_callback();
  if (request.persistent()) return request.deactivate();
  slot = null_handle<Request>();
  base::HandleTable::withdraw(request);
}

void retire(const MPI_Request&, Request& request) { request.run_callback(); }

template <typename Slot>
[[noreturn, gnu::cold, gnu::noinline]] void retire_failed(Slot& slot, Request& request) {
  const Failure failure(*request.outcome().error, request.owner());
  retire(slot, request);
  throw Failure(failure);
}

[[gnu::cold]] std::optional<Failure> conclude_generalized(const MPI_Request&, Request& request, StatusOutput status) {
  return static_cast<GeneralizedRequest&>(request).query(status);
}

/// If both of the user's functions fail, the standard has the call report the later failure.
[[gnu::cold]] std::optional<Failure> conclude_generalized(MPI_Request& slot, Request& request, StatusOutput status) {
  const Ref<GeneralizedRequest> generalized(static_cast<GeneralizedRequest&>(request));
  std::optional<Failure> of_query = generalized->query(status);
  std::optional<Failure> of_free = generalized->release_handle(slot);
  return of_free ? std::move(of_free) : std::move(of_query);
}

[[gnu::cold]] Failure interruption_of(const Request& request) {
  return {{ErrorClass::proc_failed_pending,
           "a process has failed that could have sent the message for this receive from MPI_ANY_SOURCE. The request is "
           "still active. To wait for the others, call MPIX_Comm_ack_failed first"},
          request.owner()};
}

/// For the calls that complete one request, whose failure is the call's.
template <typename Slot>
[[gnu::always_inline]] inline void conclude(Slot& slot, Request& request, StatusOutput status) {
  if (request.generalized()) return raise_if(conclude_generalized(slot, request, status));
  status = request.outcome().status;
  if (request.outcome().error) retire_failed(slot, request);
  retire(slot, request);
}

/// For the calls that complete several requests. It fills one status after another, and sets MPI_ERROR in all of them
/// once a request has failed.
template <typename Slot>
class StatusWriter {
 public:
  StatusWriter(const Requests<Slot>& requests, StatusOutput statuses) : requests_(requests), statuses_(statuses) {}

  [[nodiscard]] int size() const { return size_; }
  [[nodiscard]] bool failed() const { return failure_.has_value(); }

  [[gnu::cold, gnu::noinline]] void fail_early(int index, const Request& request) {
    const Failure failure = request.complete() && request.outcome().error
                                ? Failure(*request.outcome().error, request.owner())
                                : interruption_of(request);
    record(requests_[index].name(), failure);
  }

  void add_inactive() { statuses_[size_++].set_empty(); }

  [[gnu::cold]] void add_pending(int index, const Request& request) {
    if (request.interrupted()) return add_interrupted(index, request);
    statuses_[size_++].set_error(comm::code_of(ErrorClass::pending));
  }

  [[gnu::cold, gnu::noinline]] void add_interrupted(int index, const Request& request) {
    add_error(requests_[index].name(), interruption_of(request));
    ++size_;
  }

  [[gnu::always_inline]] void add_complete(int index, Request& request) {
    if (request.generalized()) return add_generalized(requests_[index].name(), requests_.slot(index), request);
    statuses_[size_] = request.outcome().status;
    if (request.outcome().error || failed()) [[unlikely]] {
      add_error(requests_[index].name(), request);
    }
    ++size_;
    retire(requests_.slot(index), request);
  }

  void finish() const { raise_if(failure_); }

 private:
  [[gnu::cold, gnu::noinline]] void add_generalized(ArgumentName name, Slot& slot, Request& request) {
    const std::optional<Failure> failure = conclude_generalized(slot, request, statuses_[size_]);
    if (failure || failed()) add_error(name, failure);
    ++size_;
  }

  [[gnu::cold, gnu::noinline]] void add_error(ArgumentName name, const Request& request) {
    const base::Error* error = request.outcome().error.get();
    add_error(name, error ? std::optional(Failure(*error, request.owner())) : std::nullopt);
  }

  void add_error(ArgumentName name, const std::optional<Failure>& failure) {
    if (!failure) return statuses_[size_].set_error(comm::code_of(ErrorClass::success));
    statuses_[size_].set_error(record(name, *failure));
  }

  /// Returns the code for the request's status. The first failure becomes the call's.
  comm::ErrorCode record(ArgumentName name, const Failure& failure) {
    const auto [code, text] = comm::record_failure(failure.error_class(), name.text().c_str(), failure.what());
    if (!failed()) {
      failure_.emplace(base::Error(ErrorClass::in_status, std::string(text)), failure.subject());
      for (int earlier = 0; earlier < size_; ++earlier)
        statuses_[earlier].set_error(comm::code_of(ErrorClass::success));
    }
    return failure.code().value_or(code);
  }

  const Requests<Slot>& requests_;
  StatusOutput statuses_;
  int size_ = 0;
  std::optional<Failure> failure_;
};

template <typename Slot>
void conclude_any(const Requests<Slot>& requests, const request::Scan& found, Output<int> index, StatusOutput status) {
  index = std::optional<int>();
  if (found.active == 0) status.set_empty();
  if (found.complete == 0) return;
  index = found.first_complete;
  auto& request = to_object<Request>(requests[found.first_complete]);
  if (!request.complete()) throw interruption_of(request);
  conclude(requests.slot(found.first_complete), request, status);
}

template <typename Slot>
void conclude_some(const Requests<Slot>& requests, const request::Scan& found, Output<int> outcount, int* indices,
                   StatusOutput statuses) {
  StatusWriter writer(requests, statuses);
  request::complete_some(requests, found, [&](int index, Request& request) {
    indices[writer.size()] = index;
    request.complete() ? writer.add_complete(index, request) : writer.add_interrupted(index, request);
  });
  outcount = found.active > 0 ? std::optional(writer.size()) : std::nullopt;
  writer.finish();
}

}  // namespace

void check_use(std::span<const MPI_Request> handles, check::RequestUse use) {
  std::vector<const Request*> requests;
  for (const MPI_Request& handle : handles) {
    if (const Request* request = find_object<Request>(handle)) requests.push_back(request);
  }
  check::check_request_use(requests, use);
}

void wait_one(MPI_Request& slot, StatusOutput status) {
  Request* request = request::if_active(to_object_or_null<Request>({slot, "request"}));
  if (!request) return status.set_empty();
  if (!request->complete()) {
    request->wait_unless_interrupted();
    if (!request->complete()) throw interruption_of(*request);
  }
  conclude(slot, *request, status);
}

template <typename Slot>
void test_one(Slot& slot, Output<int> flag, StatusOutput status) {
  Request* request = request::if_active(to_object_or_null<Request>({slot, "request"}));
  const bool complete = !request || request::test(*request);
  flag = complete;
  if (!request) return status.set_empty();
  if (complete) return conclude(slot, *request, status);
  if (request->interrupted()) throw interruption_of(*request);
}

void wait_all(const Requests<MPI_Request>& requests, StatusOutput statuses) {
  StatusWriter writer(requests, statuses);
  request::wait_all(requests, writer);
  writer.finish();
}

template <typename Slot>
void test_all(const Requests<Slot>& requests, Output<int> flag, StatusOutput statuses) {
  const bool complete = request::test_all(requests);
  flag = complete;
  if (!complete && !progress::has_faults()) return;
  StatusWriter writer(requests, statuses);
  complete ? request::complete_all(requests, writer) : request::complete_all_if_faulty(requests, writer);
  writer.finish();
}

void wait_any(const Requests<MPI_Request>& requests, Output<int> index, StatusOutput status) {
  conclude_any(requests, request::wait_any(requests), index, status);
}

template <typename Slot>
void test_any(const Requests<Slot>& requests, Output<int> index, Output<int> flag, StatusOutput status) {
  const request::Scan found = request::test_any(requests);
  flag = found.satisfied();
  conclude_any(requests, found, index, status);
}

void wait_some(const Requests<MPI_Request>& requests, Output<int> outcount, int* indices, StatusOutput statuses) {
  conclude_some(requests, request::wait_some(requests), outcount, indices, statuses);
}

template <typename Slot>
void test_some(const Requests<Slot>& requests, Output<int> outcount, int* indices, StatusOutput statuses) {
  conclude_some(requests, request::test_any(requests), outcount, indices, statuses);
}

template void test_one(MPI_Request&, Output<int>, StatusOutput);
template void test_one(const MPI_Request&, Output<int>, StatusOutput);
template void test_all(const Requests<MPI_Request>&, Output<int>, StatusOutput);
template void test_all(const Requests<const MPI_Request>&, Output<int>, StatusOutput);
template void test_any(const Requests<MPI_Request>&, Output<int>, Output<int>, StatusOutput);
template void test_any(const Requests<const MPI_Request>&, Output<int>, Output<int>, StatusOutput);
template void test_some(const Requests<MPI_Request>&, Output<int>, int*, StatusOutput);
template void test_some(const Requests<const MPI_Request>&, Output<int>, int*, StatusOutput);

void start_one(Request& request) {
  on_behalf_of(request.owner(), [&] { request.start_persistent(); });
}

void start_all(const Requests<MPI_Request>& requests) {
  for (int index = 0; index < requests.size(); ++index) to_object<Request>(requests[index]);
  for (int index = 0; index < requests.size(); ++index) start_one(to_object<Request>(requests[index]));
}

void cancel_request(Request& request) {
  if (request.active()) on_behalf_of(request.owner(), [&] { request.cancel(); });
}

void free_request(MPI_Request& slot) {
  auto& request = to_object<Request>({slot, "request"});
  if (request.generalized()) return raise_if(static_cast<GeneralizedRequest&>(request).release_handle(slot));
  if (request.pending() && !request.may_be_freed_while_pending()) {
    throw Failure({ErrorClass::request, "request is under way, and its kind cannot be freed then. Wait for it first"},
                  request.owner());
  }
  slot = null_handle<Request>();
  base::HandleTable::withdraw(request);
}

bool publish_matched(Ref<MatchedMessage> matched, NewHandle<MatchedMessage> handle, StatusOutput status) {
  if (matched) status = matched->status();
  return handle.set_if(std::move(matched));
}

void receive_matched(const tool::Call& call, const InOutHandle<MatchedMessage>& matched, const Buffer& buffer,
                     StatusOutput status) {
  const Ref<const base::Object> comm(matched->comm());
  matched.free();
  on_behalf_of(comm.get(), [&] { status = call.received(matched->receive(buffer)); });
}

const base::Object* communicator_of(const MPI_Message* handle) {
  const MatchedMessage* matched = handle ? find_object<MatchedMessage>(*handle) : nullptr;
  return matched ? matched->comm() : nullptr;
}

}  // namespace starling::bindings
