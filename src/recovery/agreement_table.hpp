// All of one process's agreements: those under way, the contributions that have come before it has entered, and the
// decisions that it keeps for late askers.
//
// A communicator's agreements are numbered in the order of the calls. A decision is freed when a later one shows that
// all survivors have it. The last ones are freed by the closing agreement, which each member enters when it is done
// with the communicator. That agreement has no value, so it needs no decision to be kept: every survivor has had an
// entry for the communicator since its first agreement, and one that has none any more has closed it.
#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <vector>

#include "recovery/agreement.hpp"

namespace starling::recovery {

class AgreementTable {
 public:
  /// The number of the closing agreement, and so above all others.
  static constexpr std::uint64_t closing = std::numeric_limits<std::uint64_t>::max();

  /// The number that the communicator's next agreement will have.
  [[nodiscard]] std::uint64_t next_number(Context context) const;

  /// Enters the next agreement. Environment::on_decided follows, possibly within this call.
  void start(Environment& environment, Context context, const Members& members, Value own);

  /// Says that this process will start no more agreements on the communicator.
  void close(Environment& environment, Context context);

  void receive(Environment& environment, Process sender, const Message& message);
  void on_ended(Environment& environment, Process process);

  /// Whether the communicator has had an agreement, and has not finished closing.
  [[nodiscard]] bool is_open(Context context) const { return open_.contains(context); }
  void for_each_open(auto visit) const {
    for (const auto& [context, entry] : open_) visit(context, entry.members);
  }

  /// The processes that an agreement is waiting for.
  [[nodiscard]] std::vector<Process> awaited(Context context, std::uint64_t number) const;

  /// How many entries, decisions and early contributions are stored.
  [[nodiscard]] std::size_t stored() const;

 private:
  struct Entry {
    Members members;
    std::uint64_t started = 0;
    std::map<std::uint64_t, Agreement> running{};
    std::map<std::uint64_t, Value> decisions{};
    bool closed = false;
  };

  struct EarlyContribution {
    Process sender;
    std::uint64_t number;
    Value value;
  };

  // Each of these may erase the entry.
  void enter(Environment& environment, Context context, std::uint64_t number, Value own);
  void advance(Environment& environment, Context context, std::uint64_t number);
  void decide(Environment& environment, Context context, std::uint64_t number, const Value& decision, Process source);
  void begin_closing_if_due(Environment& environment, Context context);

  std::map<Context, Entry, ContextOrder> open_;
  std::multimap<Context, EarlyContribution, ContextOrder> early_;
};

}  // namespace starling::recovery
