// The request that runs one collective call. It implements Exchange over the point-to-point engine and the
// shared-memory segment, and resumes the algorithm's coroutine.
#pragma once

#include <memory>
#include <mutex>
#include <optional>

#include "coll/algorithms/coroutine.hpp"
#include "coll/algorithms/exchange.hpp"
#include "coll/algorithms/segment_use.hpp"
#include "coll/sequence/call_identity.hpp"
#include "coll/sequence/collective_comm.hpp"
#include "coll/shm/segment_manager.hpp"
#include "progress/task.hpp"
#include "pt2pt/protocols/transfer.hpp"

namespace starling::coll {

/// A tool's own communication, which runs before the algorithm each time that a collective starts.
class Precheck : public base::Object {
 public:
  virtual Coroutine run(Exchange& exchange) = 0;

 protected:
  Precheck() : Object(base::Kind::internal) {}
};

/// What a caller says about a collective, apart from the algorithm and its arguments.
struct CollectiveCall {
  CollectiveCall(CollectiveComm& its_comm, CallIdentity its_identity = CollectiveKind::internal)
      : comm(its_comm), identity(its_identity) {}

  CollectiveComm& comm;
  CallIdentity identity;
  Precheck* precheck = nullptr;
};

/// An algorithm with its arguments. It is called only when the call is ready to run, because the algorithm's choices
/// depend on whether it has the segment. It refers to the function that it is made from, which must outlive the call.
class BoundAlgorithm {
 public:
  template <typename Function>
  BoundAlgorithm(const Function& function, SegmentUse use)
      : function_(&function),
        call_([](const void* any, Exchange& exchange) { return (*static_cast<const Function*>(any))(exchange); }),
        use_(use) {}

  Coroutine operator()(Exchange& exchange) const { return call_(function_, exchange); }
  [[nodiscard]] SegmentUse use() const { return use_; }

 private:
  const void* function_;
  Coroutine (*call_)(const void* function, Exchange& exchange);
  SegmentUse use_;
};

/// The progress loop resumes the coroutine each time that a step ends or a flag is set. Any thread may do so, but only
/// one at a time.
///
/// After a fault (pt2pt/faults.hpp) the coroutine is not resumed but destroyed, once the transfers of its step have
/// ended. The collectives' context is then revoked here for good, so that no later call takes what this one has left
/// in the matcher or the segment.
class CollectiveRequest : public request::Request,
                          public Exchange,
                          private progress::ProgressHook,
                          private pt2pt::TransferObserver {
 public:
  /// The request keeps the communicator alive, unless the communicator keeps the request.
  enum class Ownership : bool { keeps_comm, kept_by_comm };

  explicit CollectiveRequest(CollectiveComm& comm, CollectiveForm form, Ownership ownership = Ownership::keeps_comm);

  /// Runs a blocking collective to its end. Making a request takes as many instructions as a short collective does, so
  /// without threads a communicator's blocking calls reuse one (habits/reduce-8B).
  static void run(const CollectiveCall& call, const BoundAlgorithm& algorithm);

  [[nodiscard]] bool may_be_freed_while_pending() const final { return false; }
  void describe(progress::WaitReasons& reasons) const final;

 protected:
  /// Gives the call its place in the communicator's sequence.
  void enter(const CollectiveCall& call, CollectiveForm form);
  void launch(const BoundAlgorithm& algorithm);

 private:
  struct ReceiveArguments {
    int from;
    Buffer receive_buffer;
    pt2pt::FusedReduction fused;
  };

  void run_and_wait(const CollectiveCall& call, const BoundAlgorithm& algorithm);
  static void run_with_new_request(const CollectiveCall& call, const BoundAlgorithm& algorithm);
  void start_send(int to, const Buffer& data) final;
  void start_receive(int from, const Buffer& receive_buffer, const pt2pt::FusedReduction& fused) final;
  [[nodiscard]] bool step_complete() final;
  void note_truncation(int from, Bytes capacity) final;
  void note_failure(const base::Error& error) final;
  [[nodiscard]] bool spin_on(const Flag& flag) final;
  void wake(transport::shm::WaitingList& sleepers) final;
  void note_disagreement(const Slot& theirs) final;
  void count_sent(int reader, Bytes size) final;
  void completed(const request::Outcome& outcome) final;
  void resume() final;
  [[nodiscard]] bool ready(bool about_to_sleep) final;
  [[nodiscard]] bool may_spin_wait() const { return blocking_ && !base::concurrent(); }
  [[nodiscard]] int source_of(int from) const;
  void post_receive(const ReceiveArguments& arguments);
  [[nodiscard]] bool try_fast_receive(const ReceiveArguments& arguments);
  void check_flags(const request::Status& status) const;
  void send_failure(job::Process receiver, const pt2pt::Envelope& envelope, const Buffer& data);
  void track(pt2pt::Transfer& transfer);
  [[nodiscard]] bool suspend();
  [[nodiscard]] SegmentManager* segment_manager_for(SegmentUse use);
  void begin(const BoundAlgorithm& algorithm);
  [[nodiscard]] bool advance();
  [[nodiscard]] bool end_if_faulty();
  [[nodiscard]] bool give_up_if_faulty();
  Coroutine after_preliminaries(BoundAlgorithm algorithm);
  void use_segment(Segment* segment, SegmentUse use);
  void note_error(std::string_view what);
  [[nodiscard]] job::Process process_of(int source) const;
  [[nodiscard]] std::string describe_awaited_ranks() const;

  CollectiveComm& comm_;
  CollectiveSequence& sequence_;
  pt2pt::Matcher& matcher_;
  int segment_ranks_;  ///< How many ranks a segment would have.
  bool blocking_;
  CallIdentity identity_ = CollectiveKind::internal;
  pt2pt::HeaderFlags flags_;  ///< The flags of the messages of the current phase.
  int tag_ = 0;
  Ref<Precheck> precheck_;
  Coroutine coroutine_;
  /// The first short receive of a step is put off until the step is awaited, because it may turn out to need no
  /// request.
  std::optional<ReceiveArguments> deferred_;

  SegmentManager* segment_manager_ = nullptr;  ///< Set if this run of the coroutine has been granted the segment.
  std::unique_ptr<SegmentManager> own_segment_manager_;  ///< Only a persistent collective has one.

  std::mutex mutex_;  ///< Guards what follows.
  int pending_ = 0;   ///< The number of transfers under way.
  bool suspended_ = false;
  bool faulty_ = false;  ///< A transfer has met a fault, which is in `error_`.
  std::unique_ptr<base::Error> error_;
};

}  // namespace starling::coll
