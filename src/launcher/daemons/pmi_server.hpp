// The PMI server of one host. It speaks Starling's own protocol (job/protocol.hpp) and not the PMI wire protocol. It
// grants this host's ranks their claims, stores their cards, and turns their messages into TreeMessages.
//
// It never waits for a client, and closes another user's connection before reading anything.
//
// In a job that tolerates failures it also keeps the host's NoticeLog. It declares a failure as soon as the process
// that claimed a rank has exited, whoever its parent is. A process that closes its connection without finalising is
// killed, so that the notice is true. pmi_notices.cpp has that part.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/channel.hpp"
#include "base/poller.hpp"
#include "job/notice_log.hpp"
#include "job/protocol.hpp"
#include "job/supervision/rank_inspector.hpp"
#include "launcher/daemons/job_description.hpp"
#include "launcher/daemons/process_handle.hpp"

namespace starling::launcher {

class PmiServer {
 public:
  PmiServer(const JobDescription& description, const std::vector<int>& ranks);

  [[nodiscard]] const std::string& socket_name() const { return socket_name_; }
  void set_oversubscribed(bool oversubscribed) { oversubscribed_ = oversubscribed; }

  /// The caller must call serve() when this descriptor is readable.
  [[nodiscard]] int descriptor() const { return poller_.descriptor(); }
  void serve();

  void rank_started(int rank, pid_t process) { ranks_.at(rank).child = process; }
  /// Records that the rank's process has exited with this status. It reads the rank's remaining messages, and refuses
  /// any later claim of the rank.
  void rank_exited(int rank, int status);

  /// Requests the card of a rank on this host. take_upward() gives the reply once the rank has published or never can.
  void request_card(int rank, int round);
  /// Sends the card to the ranks on this host that have looked it up.
  void deliver_card(int rank, int round, const std::string& bytes);

  // These two send to the connected ranks, and a query goes only to those that are in MPI. A rank whose socket is full
  // has not been reading, and is skipped.
  void send_query(int number);
  void release_sends();

  /// Follows a query that is for a status. The caller watches and serves the inspector.
  void inspect_silent_ranks();
  [[nodiscard]] const job::RankInspector& inspector() const { return inspector_; }
  [[nodiscard]] job::RankInspector& inspector() { return inspector_; }

  /// Appends to the log those notices that are new, and wakes the ranks.
  void add_notices(std::span<const job::Notice> notices);
  /// Kills and reports whatever is left of the ranks, once the subreaper has gone.
  void end_all_ranks();

  [[nodiscard]] std::vector<TreeMessage> take_upward() { return std::exchange(upward_, {}); }

 private:
  struct RankConnection {
    base::Channel channel;
    pid_t process;
    std::optional<int> rank;
  };
  /// The process that has claimed a rank, until its end has been declared.
  struct Claimant {
    ProcessHandle handle;
    pid_t process;
    bool world = false;      ///< Whether it has called MPI_Init.
    bool finalized = false;  ///< Whether it has used MPI, and has left it.
    bool leaving = false;
    bool aborted = false;
  };
  struct RankEntry {
    pid_t child = 0;                     ///< The process that the subreaper started, which may be a wrapper.
    std::optional<Claimant> claimant{};  ///< There is one only in a job that tolerates failures.
    int application = 0;
    int round = 0;                    ///< How many times the rank has been claimed.
    std::optional<int> connection{};  ///< The connection of the process that holds the rank at present.
    base::Descriptor recording{};
    bool in_mpi = false;
    bool exited = false;
    /// The cards by round. A round that has ended without a card has an empty one.
    std::map<int, std::string> cards{};
    std::set<int> wanted{};  ///< The rounds whose cards have been requested, but not yet published.
  };
  /// The files of one round (job/protocol.hpp), which are kept until all of this host's ranks have claimed them.
  struct RoundFiles {
    std::array<base::Descriptor, 2> files;  ///< See job::ClaimReply.
    std::size_t claims = 0;
  };

  void accept_all();
  void read_connection(int key);
  void disconnect(int key);
  void send_recording(int rank);
  [[nodiscard]] bool is_taken(const RankEntry& entry);
  [[nodiscard]] bool handle_message(const job::RankMessage& message, base::Descriptor file, RankConnection& connection);
  void publish(int rank, int round, std::string_view card);
  [[nodiscard]] bool grant_claim(int rank, RankConnection& connection);

  [[nodiscard]] bool watch_claimant(int rank, const RankConnection& connection);
  [[nodiscard]] bool note_for_claimant(const job::RankMessage& message, int rank, Claimant& claimant);
  void claimant_disconnected(int rank, const Claimant& claimant);
  void check_claimant(int rank);
  void declare_end(int rank);

  const JobDescription& description_;
  std::string socket_name_;
  base::Listener listener_;
  base::Poller poller_;  ///< A key is a socket's descriptor, or the complement of a rank for its claimant's handle.
  std::optional<job::NoticeLog> notices_;
  job::RankInspector inspector_;
  bool oversubscribed_ = false;
  std::map<int, RankEntry> ranks_;             ///< The key is the rank.
  std::map<int, RankConnection> connections_;  ///< The key is the descriptor.
  std::map<int, RoundFiles> rounds_;
  /// The local ranks that wait for each card, by rank and round.
  std::map<std::pair<int, int>, std::vector<int>> requesters_;
  std::vector<TreeMessage> upward_;
};

}  // namespace starling::launcher
