// Chooses, by host, the ranks that act as aggregators in two-phase I/O. A host's ranks share one client of the file
// system and its link to the servers, so no host gets a second aggregator until every host has one.
//
// An object of this class is immutable, and gives the same answers on all ranks.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "coll/sequence/collective_comm.hpp"

namespace starling::io {

class Aggregators final : public base::Object {
 public:
  struct Host {
    std::uint64_t name;  ///< The name's digest.
    std::vector<int> ranks;
    int allowed = 0;  ///< How many of the ranks may be aggregators.
  };

  /// Collective. Finds each rank's host. If writes are synchronous, an aggregator cannot keep its host's link busy.
  static Ref<const Aggregators> find(coll::CollectiveComm& comm, bool synchronous_writes);

  Aggregators(std::vector<Host> hosts, bool all_by_default, std::string config_list);

  /// Applies a value of cb_config_list in place of any earlier one. Returns null if it is invalid or allows no rank.
  [[nodiscard]] Ref<const Aggregators> with_config_list(const std::string& list) const;
  /// The result is empty if there is none.
  [[nodiscard]] const std::string& config_list() const { return config_list_; }

  [[nodiscard]] bool on_several_hosts() const { return hosts_.size() > 1; }

  /// Returns the most aggregators for a file on this many OSTs. `cb_nodes` is that hint, or zero if it was not given.
  [[nodiscard]] int limit(int cb_nodes, Count osts) const;

  /// Returns this many ranks in ascending order. The count must be within some `limit`.
  [[nodiscard]] std::vector<int> choose(int count) const;

 private:
  std::vector<Host> hosts_;  ///< They are in the order of their lowest ranks.
  bool all_by_default_;
  std::string config_list_;
};

}  // namespace starling::io
