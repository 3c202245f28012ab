// Runs this process's agreements and revocations on the message engine's frames and notices, so that they are served by
// any MPI call.
//
// All of its state belongs to the thread that reads the transports. The public functions pause that thread, so their
// callers hold no lock. A step that fails halfway, as for lack of memory, would leave others waiting, and ends the job.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <vector>

#include "progress/task.hpp"
#include "pt2pt/engine.hpp"
#include "pt2pt/faults.hpp"
#include "recovery/participant.hpp"

namespace starling::recovery {

Members members_of(const pt2pt::PointToPointComm& comm);

/// A call's part in an agreement. The task is scheduled once there is a decision, and this process has had the notice
/// of every process that the decision says has ended.
class PendingAgreement : public progress::Task {
 protected:
  explicit PendingAgreement(const pt2pt::PointToPointComm& comm)
      : context_(comm.context()), members_(members_of(comm)) {}
  ~PendingAgreement() = default;

  [[nodiscard]] const Members& members() const { return members_; }
  [[nodiscard]] const Value& decision() const { return decision_; }

 private:
  friend class Service;

  Context context_;
  Members members_;
  std::uint64_t number_ = 0;
  bool decided_ = false;
  Value decision_;
};

/// A process has one, which comm::Runtime owns and `service()` returns.
class Service final : private pt2pt::RecoveryHandler, private pt2pt::FaultListener, private Environment {
 public:
  explicit Service(pt2pt::MessageEngine& engine);
  Service(const Service&) = delete;
  Service& operator=(const Service&) = delete;
  ~Service();

  void revoke(const pt2pt::PointToPointComm& comm);

  /// While this is off, revocations are neither passed on nor answered, because other processes may be exiting.
  void set_spreading(bool wanted);

  /// The object must last until its task has run.
  void start(PendingAgreement& pending, Value own);

  /// See AgreementTable::close. The second closes the communicators of a session, or of the world model for null, and
  /// returns their contexts.
  void close(Context context);
  std::vector<Context> close_all(const job::SessionBase* session);
  [[nodiscard]] bool is_open(Context context) const;

  /// Whether every decision that was passed on has left this process.
  [[nodiscard]] bool decisions_have_left();

  // The processes that an agreement is waiting for.
  [[nodiscard]] std::vector<Process> awaited(const PendingAgreement& pending) const;
  [[nodiscard]] std::vector<Process> awaited_for_closing(Context context) const;

 private:
  void on_recovery_frame(const transport::Frame& frame) override;
  void on_process_ended(Process process, job::Fate fate) override;

  void send(Process recipient, const Message& message) override;
  [[nodiscard]] bool has_ended(Process process) const override;
  void on_decided(Context context, std::uint64_t number, const Value& decision) override;
  std::optional<Members> revoke_here(Context context) override;

  void schedule_finished();

  Participant participant_;
  Reassembler reassembler_;
  std::vector<PendingAgreement*> pending_;
  std::set<Process> backlogged_;  ///< Those for which a decision may still be queued.
  bool spreading_ = true;
};

/// Set by the service's constructor. Use `service()`.
[[gnu::visibility("hidden")]] inline constinit Service* current_service = nullptr;

inline Service& service() { return *current_service; }

}  // namespace starling::recovery
