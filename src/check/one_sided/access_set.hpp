// One-sided accesses to one rank's part of a window, and the standard's rules for which of them may be concurrent.
#pragma once

#include <compare>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string_view>

#include "datatype/element.hpp"
#include "datatype/operation.hpp"

namespace starling::check {

/// All that matters about an access, apart from its bytes, to whether it conflicts with another.
struct AccessKind {
  enum class Action : std::uint8_t { put, get, accumulate, get_accumulate };

  Action action = Action::put;
  // The rest is only for accumulates. A compare-and-swap counts as MPI_REPLACE.
  datatype::Format format{};
  std::uint8_t element_size = 1;
  std::uint8_t misalignment = 0;  ///< The elements' offsets, modulo their size.
  datatype::Operator operation = datatype::Operator::replace;

  [[nodiscard]] bool atomic() const { return action == Action::accumulate || action == Action::get_accumulate; }
  [[nodiscard]] bool fetches() const { return action == Action::get || action == Action::get_accumulate; }
  [[nodiscard]] bool updates() const { return action != Action::get && operation != datatype::Operator::no_op; }

  auto operator<=>(const AccessKind&) const = default;
};

/// An access to contiguous bytes, which are counted from the base of the target's window.
struct Access {
  Bytes start;
  Bytes end;
  AccessKind kind;
  int origin;             ///< A rank of the window.
  std::string_view site;  ///< The description of the call.
};

struct Conflict {
  enum class Cause : std::uint8_t { not_atomic, elements_differ, operations_differ };

  Cause cause;
  // Both are cut down to the bytes that they share.
  Access first;
  Access second;
};

/// For each kind of access, the bytes that have had one, with the latest call for each byte. Its size grows only with
/// the number of separate runs, and each function takes logarithmic time for each kind and run.
class AccessSet {
 public:
  [[nodiscard]] std::size_t size() const;
  [[nodiscard]] bool empty() const { return by_kind_.empty(); }

  void add(const Access& access);

  /// The set's accesses must all be from the given one's origin, or all from others.
  [[nodiscard]] std::optional<Conflict> find_conflict(const Access& access) const;

  void for_each(auto visit) const {
    for (const auto& [kind, runs] : by_kind_) visit_runs(kind, runs, visit);
  }

  /// Removes the accesses whose kinds are selected, and calls `visit` for each.
  void extract(auto selected, auto visit) {
    std::erase_if(by_kind_, [&](const auto& entry) {
      if (!selected(entry.first)) return false;
      visit_runs(entry.first, entry.second, visit);
      return true;
    });
  }

 private:
  struct Run {
    Bytes end;
    int origin;
    std::string_view site;
  };
  using Runs = std::map<Bytes, Run>;  ///< They are disjoint, and the key is the start.

  static void visit_runs(AccessKind kind, const Runs& runs, auto& visit) {
    for (const auto& [start, run] : runs) visit(Access{start, run.end, kind, run.origin, run.site});
  }

  std::map<AccessKind, Runs> by_kind_;
};

/// Calls `found` for each access that conflicts with one of an earlier list. Each list is from another origin.
void find_conflicts(std::span<const std::span<const Access>> lists, const std::function<void(const Conflict&)>& found);

}  // namespace starling::check
