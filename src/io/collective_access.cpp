#include "io/collective_access.hpp"

#include "coll/sequence/forms.hpp"
#include "datatype/named_types.hpp"
#include "io/collective_transfer.hpp"
#include "progress/faults.hpp"
#include "progress/wait_reasons.hpp"

namespace starling::io {
namespace {

/// The request that the user holds. Its errors go to the file's error handler. A nonblocking collective on the file's
/// communicator does the work.
class CollectiveAccess final : public request::Request {
 public:
  CollectiveAccess(File& file, Direction direction, StartPosition start, const Buffer& buffer)
      : Request(&file, false),
        access_(file, direction, buffer),
        ordered_(start.positioning == StartPosition::Positioning::shared_pointer) {
    if (!ordered_) file.require_random_access();
    agreement_.attempt([&] {
      access_.prepare();
      if (!ordered_) access_.place(start);
    });
  }

  [[nodiscard]] bool may_be_freed_while_pending() const override { return false; }

  void describe(progress::WaitReasons& reasons) const override {
    reasons.add("the others to join the access to " + access_.file().comm().title(reasons.detail()));
  }

  /// The collective's argument. A fault ends a collective without running the rest of its coroutine, or any of it. So
  /// the request then fails as the collective drops this.
  class Job {
   public:
    explicit Job(Ref<CollectiveAccess> request) : request_(std::move(request)) {}
    Job(Job&&) = default;
    ~Job() {
      if (request_ && request_->pending()) request_->give_up();
    }

    static coll::Coroutine carry_out(coll::Exchange& exchange, const Job& job) { return job.request_->run(exchange); }

   private:
    Ref<CollectiveAccess> request_;
  };

 private:
  void give_up() {
    outcome_.status.size = 0;
    outcome_.error = std::make_unique<base::Error>(
        ErrorClass::proc_failed,
        "a rank of the file has failed, so the collective access may have been done only in part");
    finish();
    progress::count_fault();
  }

  coll::Coroutine run(coll::Exchange& exchange) {
    if (ordered_) co_await place_in_rank_order(exchange);
    Bytes moved = 0;
    co_await transfer_collectively(exchange, access_.file(), access_.settings(), access_.transfer(), agreement_, moved);
    agreement_.attempt([&] { outcome_.status = access_.finish(moved); });
    co_await ErrorAgreement::agree(exchange, agreement_);
    outcome_.error = agreement_.take_error();
    if (outcome_.error) outcome_.status.size = 0;
    finish();
  }

  /// Finds each rank's offset with a prefix sum. The last rank advances the shared pointer by the total, which it
  /// learns only after every rank has finished its earlier accesses.
  coll::Coroutine place_in_rank_order(coll::Exchange& exchange) {
    const Datatype& type = datatype::named_type(datatype::Named::long_long);
    const datatype::Reduction sum(datatype::named_operation(datatype::Operator::sum), type);
    Count so_far = access_.etypes();
    const Buffer running_total{reinterpret_cast<std::uintptr_t>(&so_far), 1, &type};
    const coll::OrInPlace<Buffer> in_place;
    co_await coll::scan(exchange, in_place, running_total, sum);

    const int last = exchange.size() - 1;
    Count first = -1;
    if (exchange.rank() == last) agreement_.attempt([&] { first = access_.file().shared_pointer().advance(so_far); });
    const Buffer first_buffer = Buffer::of_value(first);
    co_await coll::broadcast(exchange, first_buffer, last);
    if (first >= 0) agreement_.attempt([&] { access_.place(at(first + so_far - access_.etypes())); });
  }

  FileAccess access_;
  bool ordered_;
  ErrorAgreement agreement_;
};

}  // namespace

Ref<request::Request> start_collective_access(File& file, Direction direction, StartPosition start,
                                              const Buffer& buffer) {
  file.background_jobs().wait();
  auto request = base::make<CollectiveAccess>(file, direction, start, buffer);
  coll::start<CollectiveAccess::Job::carry_out>(file.comm(), CollectiveAccess::Job(request));
  return request;
}

void begin_split_access(File& file, Direction direction, StartPosition start, const Buffer& buffer) {
  if (file.split().request) {
    fail(ErrorClass::other, "a split collective access to this file has already begun. End that one first");
  }
  file.split() = {start_collective_access(file, direction, start, buffer), direction};
}

request::Outcome end_split_access(File& file, Direction direction) {
  if (!file.split().request || file.split().direction != direction) {
    fail(ErrorClass::other, "no split collective {} of this file has begun",
         direction == Direction::read ? "read" : "write");
  }
  return std::exchange(file.split(), {}).request->wait_for_outcome();
}

}  // namespace starling::io
