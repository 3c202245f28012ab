#include "comm/world.hpp"

#include <pthread.h>

#include <array>
#include <utility>

#include "coll/sequence/forms.hpp"
#include "comm/fault_tolerance.hpp"
#include "comm/internal_context.hpp"
#include "job/failures.hpp"
#include "job/job.hpp"
#include "pt2pt/drain.hpp"
#include "pt2pt/engine.hpp"
#include "recovery/service.hpp"

namespace starling::comm {
namespace {

ThreadLevel provided_level = ThreadLevel::single;
pthread_t main_thread;

/// Requests may outlive MPI_Finalize and still point to MPI_COMM_WORLD and MPI_COMM_SELF. The two are therefore never
/// freed, and are stored here so that leak checkers see them as reachable.
[[gnu::used]] std::array<Communicator*, 2> retired;

Communicator* make_predefined(Context context, int first_process, int size, base::Handle handle, const char* name) {
  auto* communicator =
      new Communicator(context, job::current().rank - first_process,
                       base::make<Group>(job::Process{first_process}, size), {}, ErrorHandler::initial(), handle);
  communicator->set_name(name);
  return communicator;
}

bool is_level(ThreadLevel level) {
  return level == ThreadLevel::single || level == ThreadLevel::funneled || level == ThreadLevel::serialized ||
         level == ThreadLevel::multiple;
}

void require_world() {
  if (!world_running()) fail_not_running();
}

/// The rounds of MPI_Finalize's barrier. They are collectives on the world, so that a rank in another collective is
/// reported as a mismatch. Where those could fail they are agreements instead.
class FinalRounds {
 public:
  explicit FinalRounds(Communicator& world_comm)
      : world_(world_comm),
        internal_(internal_duplicate(world_comm, InternalTraffic::finalization)),
        by_agreement_(job::tolerates_failures() || world_comm.revoked()) {}

  /// Returns whether the condition held at every survivor.
  bool all(bool condition) {
    // A rank that has revoked the world never enters the collective, which therefore completes nowhere.
    if (!by_agreement_) try {
        std::uint64_t least = condition ? 1 : 0;
        coll::run<coll::allreduce_min>({world_, coll::CollectiveKind::finalize}, std::span(&least, 1));
        return least == 1;
      } catch (const base::Error& error) {
        if (error.error_class() != ErrorClass::revoked) throw;
        by_agreement_ = true;
      }
    latest_ = recovery::agree(*internal_, condition ? 1 : 0);
    return latest_.flag == 1;
  }

  [[nodiscard]] Ref<Communicator> survivors() const {
    return latest_.ended.empty() ? internal_ : among_survivors(*internal_, internal_->next_context(), latest_);
  }

 private:
  Communicator& world_;
  Ref<Communicator> internal_;
  bool by_agreement_;
  recovery::Decision latest_;
};

/// The barrier of MPI_Finalize. After it, a receive whose request was freed has its message, if one was sent. Programs
/// also leave receives that never match, so a rank cannot simply wait for its own receives. Usually no rank has a
/// receive pending or knows of a fault, and the first round is the only one.
///
/// A rank that exits after the last round counts as ended for those that are still in it, and they lose nothing by
/// that: a round that is the last for one rank is the last for all.
Ref<Communicator> finalize_barrier(Communicator& world_comm) {
  // Other jobs take no part in the barrier, so it cannot show that they have stopped sending.
  for (const Ref<const pt2pt::PointToPointComm>& comm : pt2pt::PointToPointComm::all()) {
    if (comm->peer_group().has_connected_processes() && !comm->peer_group().session())
      pt2pt::finish_freed_receives(*comm);
  }
  recovery::close_all_and_wait(nullptr);
  FinalRounds rounds(world_comm);
  if (rounds.all(!pt2pt::any_receive_pending() && !progress::has_faults())) return rounds.survivors();
  // No rank needs a revocation any more, and none must be sent to a rank that has exited.
  if (runtime_users == 1) recovery::service().set_spreading(false);
  pt2pt::await_delivery(world_comm.peer_group());
  rounds.all(true);
  pt2pt::finish_matched_receives();
  rounds.all(true);  // Senders must keep making progress until those receives finish.
  return rounds.survivors();
}

}  // namespace

ThreadLevel initialize(ThreadLevel required) {
  if (finalized()) fail_not_running();
  if (initialized()) fail(ErrorClass::other, "MPI has been initialised already. Ask MPI_Initialized first");
  if (!is_level(required)) {
    fail(ErrorClass::arg, "required is {}, but it must be an MPI_THREAD_ constant", static_cast<int>(required));
  }
  if (required == ThreadLevel::multiple) base::allow_threads();
  acquire_runtime(job::Model::world);
  const job::Job& job = job::current();
  World::world = make_predefined(job_context(), 0, job.size, World::world_handle, "MPI_COMM_WORLD");
  World::self = make_predefined(unique_context(), job.rank, 1, World::self_handle, "MPI_COMM_SELF");
  provided_level = required;
  main_thread = ::pthread_self();
  World::phase = World::WorldPhase::running;
  return provided_level;
}

Ref<Communicator> begin_finalize() {
  require_world();
  Communicator& world_comm = world();
  self().prepare_to_free();
  world_comm.prepare_to_free();
  require_world();  // An attribute's delete function may have called MPI_Finalize itself.
  pt2pt::engine().send_buffer().detach();
  pt2pt::finish_cancellations();
  return finalize_barrier(world_comm);
}

void end_finalize() {
  release_runtime(job::Model::world);
  World::phase = World::WorldPhase::finalized;
  retired = {std::exchange(World::world, nullptr), std::exchange(World::self, nullptr)};
}

void abort(int error_code) {
  job::abort_with_stack(error_code, base::format("MPI_Abort was called with error code {}", error_code));
}

ThreadLevel thread_level() { return world_running() ? provided_level : ThreadLevel::multiple; }

bool on_main_thread() { return world_running() && ::pthread_equal(::pthread_self(), main_thread) != 0; }

void fail_not_running() {
  if (finalized()) fail(ErrorClass::other, "this call came after MPI_Finalize");
  fail(ErrorClass::other, "this call came before MPI_Init. Call MPI_Init, MPI_Init_thread or MPI_Session_init first");
}

}  // namespace starling::comm
