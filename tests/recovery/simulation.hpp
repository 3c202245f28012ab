// Runs the state machines of src/recovery on simulated ranks, which share one communicator.
//
// A step is one of these: a rank takes the next action of its script, a message arrives, a rank is told of a death, or
// a rank dies. A notice discards the dead rank's messages that have yet to arrive, which also models a death halfway
// through a handler.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "recovery/participant.hpp"

namespace starling::recovery::test {

enum class Action : std::uint8_t {
  agree,  ///< The next action waits for every agreement that has been started.
  iagree,
  revoke,
  create,  ///< A rank whose script has this lacks the communicator until then.
  free,
  close,
  exit,  ///< It waits for the closing agreement. The rank has then ended, but its decisions count as a survivor's.
};

using Script = std::vector<Action>;

class Simulation {
 public:
  /// The ranks from `first_size` on form the second group of an inter-communicator.
  Simulation(int size, const std::function<Script(int rank)>& script_of, int first_size = 0);

  /// Takes the steps in the order in which they became possible, so that each takes one unit of time.
  void run_in_lockstep();

  /// Takes the steps in a seeded order. The deaths come within the first `horizon` steps, and favour the tree's top.
  void run_at_random(std::uint64_t seed, int deaths, int horizon);

  struct Exploration {
    std::size_t states = 0;
    std::string fault;  ///< The first that was found, with the steps that led to it.
  };
  /// Tries every order of the steps, with up to this many deaths at any of them.
  [[nodiscard]] Exploration explore(int deaths) const;

  void kill(int rank);

  /// Once no step is left, says what is wrong with the outcome. It is empty if nothing is.
  [[nodiscard]] std::string fault() const;

  [[nodiscard]] std::size_t messages() const { return messages_; }
  [[nodiscard]] std::size_t most_messages_from_one_rank() const;
  [[nodiscard]] std::size_t most_stored() const { return most_stored_; }
  [[nodiscard]] int revoked_survivors() const;
  /// In lockstep, when the last decision or revocation was learnt.
  [[nodiscard]] int depth() const { return depth_; }

 private:
  struct Rank {
    Script script;
    std::size_t next_action = 0;
    bool action_is_queued = false;
    bool has_communicator = true;
    bool revoked = false;
    bool ended = false;
    bool exited = false;
    Participant participant{};
    std::set<int> known_ended{};
    std::vector<Value> contributions{};
    std::map<std::uint64_t, Value> decisions{};
    std::size_t sent = 0;
    std::uint64_t history = 0;  ///< A hash of the steps that it has taken, which determine its state.
  };

  struct Step {
    enum class Kind : std::uint8_t { action, message, notice } kind;
    int rank;
    int other = 0;  ///< The sender, or the rank that has ended.
    int time = 0;
  };

  class RankEnvironment;

  [[nodiscard]] Members members_at(int rank) const;
  [[nodiscard]] std::uint32_t own_bit(int rank) const;
  [[nodiscard]] std::size_t side_of(int rank) const { return rank < first_->size() ? 0 : 1; }
  [[nodiscard]] bool can_happen(const Step& step) const;
  void take(std::size_t index);
  void act(Environment& environment, int rank);
  void queue_action(int rank);
  [[nodiscard]] std::uint64_t fingerprint() const;
  [[nodiscard]] std::string fault_of_agreement(std::uint64_t number) const;

  Ref<const job::Group> first_;
  Ref<const job::Group> second_;
  std::vector<Rank> ranks_;
  std::map<std::pair<int, int>, std::vector<Message>> channels_;  ///< By sender and recipient, oldest first.
  std::deque<Step> steps_;
  int now_ = 0;
  int depth_ = 0;
  std::size_t messages_ = 0;
  std::size_t most_stored_ = 0;
};

}  // namespace starling::recovery::test
