// The state of point-to-point communication in this process, and the handler of every frame that arrives.
#pragma once

#include <atomic>

#include "progress/engine.hpp"
#include "pt2pt/communicator.hpp"
#include "pt2pt/faults.hpp"
#include "pt2pt/matching/matcher.hpp"
#include "pt2pt/peers/peer_table.hpp"
#include "pt2pt/send_buffer.hpp"

namespace starling::pt2pt {

/// Receives the frames of kind `active_message`. One-sided communication implements it.
class ActiveMessageHandler {
 public:
  /// Runs on the thread that reads the transports. It may lock any peer and start transfers.
  virtual void on_active_message(const transport::Frame& frame) = 0;

 protected:
  ~ActiveMessageHandler() = default;
};

/// Receives the frames of kind `recovery`, by which communicators are revoked and agreements are reached.
class RecoveryHandler {
 public:
  /// Runs on the thread that reads the transports. It may lock any peer and send frames.
  virtual void on_recovery_frame(const transport::Frame& frame) = 0;

 protected:
  ~RecoveryHandler() = default;
};

/// A process has one message engine, which comm::Runtime owns and `engine()` returns.
class MessageEngine final : private progress::Protocol {
 public:
  /// Reads STARLING_LONG_MESSAGES, and attaches itself to the progress engine.
  MessageEngine(progress::ProgressEngine& progress, const job::Job& job);
  MessageEngine(const MessageEngine&) = delete;
  MessageEngine& operator=(const MessageEngine&) = delete;
  ~MessageEngine();

  [[nodiscard]] PeerTable& peers() { return peers_; }
  [[nodiscard]] MatcherTable& matchers() { return matchers_; }
  [[nodiscard]] LongMessages long_messages() const { return long_messages_; }

  /// The buffer of MPI_Buffer_attach, which serves where neither a communicator nor its session has one.
  [[nodiscard]] SendBuffer& send_buffer() { return send_buffer_; }

  /// The handler must outlive the last active message.
  void attach(ActiveMessageHandler& handler) { active_message_handler_ = &handler; }

  /// This must come before the first turn of progress.
  void attach(RecoveryHandler& handler) { recovery_handler_ = &handler; }

 private:
  void handle(const transport::Frame& frame) override;
  void handle(const job::Notice& notice) override { faults().handle(notice); }
  void dispatch(const transport::Frame& frame);
  bool flush(bool about_to_sleep) override { return peers_.flush(about_to_sleep); }

  LongMessages long_messages_;
  MatcherTable matchers_;
  PeerTable peers_;
  SendBuffer send_buffer_;
  std::atomic<ActiveMessageHandler*> active_message_handler_ = nullptr;
  RecoveryHandler* recovery_handler_ = nullptr;
};

/// Set by the engine's constructor. Use `engine()`.
[[gnu::visibility("hidden")]] inline constinit MessageEngine* current_engine = nullptr;

inline MessageEngine& engine() { return *current_engine; }

inline Peer& peer_of(job::Process process) { return engine().peers()[process]; }

/// Null for `no_process`.
inline Peer* peer_at(const PointToPointComm& comm, int rank) {
  return rank == no_process ? nullptr : &peer_of(comm.peer_group()[rank]);
}

/// Wakes a process on this host that may be asleep. See progress::ProgressHook.
void wake(job::Process process);

}  // namespace starling::pt2pt
