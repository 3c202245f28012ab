// One process's part in spreading revocations. If any survivor knows of one, all survivors come to know.
//
// A process that hears of a revocation sends `revoke` to its neighbours in a binomial graph: the members at distances
// 1, 2, 4 and so on in both directions. That reaches all in log n steps, with at most 2 log n messages from each. In
// place of a neighbour that has ended it takes the next member, whenever it learns of that. A process that has freed
// the communicator or never made it cannot know the members, so it answers `not_here` and is passed over likewise.
//
// A process may forget the members only when all survivors are sure to know. Usually an agreement shows that. Otherwise
// it finds out as in a dissemination barrier. Its span is how many consecutive members after it are known to have heard
// or ended. It sends `confirm` to the next one, which answers `confirmed` once its own span is as long. So spans
// double, and without deaths these 2 log n further messages from each process follow the edges of the same graph.
#pragma once

#include <map>
#include <optional>
#include <set>

#include "recovery/environment.hpp"

namespace starling::recovery {

class RevocationTable {
 public:
  /// Spreads the revocation of a communicator that exists here, unless this process has done so already.
  void spread(Environment& environment, Context context, const Members& members);

  /// This process has the decision of an agreement which says that the communicator is revoked. So every survivor will
  /// have it.
  void on_agreed(Context context);

  void receive(Environment& environment, Process sender, const Message& message);
  void on_ended(Environment& environment);

  /// Gives up the revocations that are being spread.
  void abandon() { floods_.clear(); }

  /// How many revocations are being spread.
  [[nodiscard]] std::size_t stored() const { return floods_.size(); }

 private:
  struct Flood {
    Members members;
    std::set<Process> informed{};  ///< Those that this process has told, or heard from.
    std::set<Process> absent{};
    int span = 0;
    std::optional<Process> asked{};             ///< Set while the answer to a `confirm` is outstanding.
    std::map<Process, std::uint64_t> askers{};  ///< Those that await such an answer, with the span that each wants.
  };

  enum class Ending : bool { confirmed, agreed };

  void advance(Environment& environment, Context context);
  void hear(Environment& environment, Process sender, const Message& message);
  static void extend_span(Environment& environment, Context context, Flood& flood);
  static void tell_neighbors(Environment& environment, Context context, Flood& flood);

  std::map<Context, Flood, ContextOrder> floods_;
  std::map<Context, Ending, ContextOrder> finished_;
};

}  // namespace starling::recovery
