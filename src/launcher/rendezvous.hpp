// The launcher's side of job/protocol.hpp: it admits this host's ranks, and turns what they say into messages.
//
// It never waits for a peer, and hangs up on another user before reading anything.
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
#include "job/protocol.hpp"
#include "launcher/assignment.hpp"

namespace starling::launcher {

class Rendezvous {
 public:
  Rendezvous(const Assignment& assignment, const std::vector<int>& ranks);

  [[nodiscard]] const std::string& socket_name() const { return socket_name_; }
  void set_crowded(bool crowded) { crowded_ = crowded; }

  /// It needs serving when this is readable.
  [[nodiscard]] int descriptor() const { return poller_.descriptor(); }
  void serve();

  /// The rank's process has exited with this status: hears its last words, and lets nobody claim it again.
  void retire(int rank, int status);

  /// Of a rank on this host. The answer comes as news, once the rank has published or never can.
  void ask_for_card(int rank, int round);
  /// For the ranks on this host that have looked it up.
  void deliver_card(int rank, int round, const std::string& bytes);

  // For every rank that is in MPI. One with no room for more has not been listening, and is left out.
  void put_question(int number);
  void release_sends();

  [[nodiscard]] std::vector<Message> take_news() { return std::exchange(news_, {}); }

 private:
  struct Connection {
    base::Channel channel;
    pid_t process;
    std::optional<int> rank;
  };
  struct Seat {
    int application = 0;
    int round = 0;                    ///< How many times the rank has been claimed.
    std::optional<int> connection{};  ///< Of the process that has it now.
    bool in_mpi = false;
    bool retired = false;
    std::map<int, std::string> cards{};  ///< By round. Empty for one that has ended without a card.
    std::set<int> wanted{};              ///< The rounds whose cards have been asked for, and are not there yet.
  };
  /// One of the jobs that run in a row, for as long as some of this host's ranks have not come.
  struct Round {
    std::array<base::Descriptor, 2> files;  ///< See job::Welcome.
    std::size_t arrivals = 0;
  };

  void accept_all();
  void hear(int key);
  void hang_up(int key);
  [[nodiscard]] bool is_taken(const Seat& seat);
  [[nodiscard]] bool act_on(const job::Notice& notice, Connection& connection);
  void publish(int rank, int round, std::string_view card);
  [[nodiscard]] bool admit(int rank, Connection& connection);

  const Assignment& assignment_;
  std::string socket_name_;
  base::Listener listener_;
  base::Poller poller_;
  bool crowded_ = false;
  std::map<int, Seat> seats_;              ///< By rank.
  std::map<int, Connection> connections_;  ///< By descriptor.
  std::map<int, Round> rounds_;
  std::map<std::pair<int, int>, std::vector<int>> askers_;  ///< Who waits for the card of each rank and round.
  std::vector<Message> news_;
};

}  // namespace starling::launcher
