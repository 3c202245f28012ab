// How the ranks of a collective call come to one result.
//
// A rank that fails notes it and goes on sending and receiving, so that no other waits for it in vain. Then all agree,
// and each has the error of the lowest rank that failed.
#pragma once

#include <cstdint>
#include <memory>
#include <new>
#include <string_view>

#include "base/error.hpp"
#include "base/shortage.hpp"
#include "coll/exchange.hpp"
#include "coll/team.hpp"

namespace starling::io {

class Verdict {
 public:
  /// Notes the action's failure. After one, nothing more is attempted.
  void attempt(auto action) try {
    if (!error_) action();
  } catch (const base::Error& error) {
    error_ = std::make_unique<base::Error>(error);
  } catch (const std::bad_alloc&) {
    error_ = std::make_unique<base::Error>(ErrorClass::no_mem, base::lack_of_memory());
  }

  /// Makes the agreement fail, with class not_same, unless every rank gives this value. Once at most.
  void require_same(const char* what, std::uint64_t value) {
    what_ = what;
    value_ = value;
  }

  [[nodiscard]] bool failed() const { return error_ != nullptr; }
  [[nodiscard]] std::unique_ptr<base::Error> take_error() { return std::move(error_); }

  /// No rank's agreement ends before every rank's has begun.
  static coll::Routine agree(coll::Exchange& exchange, Verdict& verdict);

  /// Agrees, and throws the error if there is one.
  void pronounce(coll::Team& team);

 private:
  std::unique_ptr<base::Error> error_;
  const char* what_ = "";
  std::uint64_t value_ = 0;
};

/// Every rank runs the action. If it throws on any, this throws on all.
void on_every_rank(coll::Team& team, auto action) {
  Verdict verdict;
  verdict.attempt(action);
  verdict.pronounce(team);
}

/// Rank 0 runs the action. If it throws, this throws on all.
void on_first_rank(coll::Team& team, auto action) {
  on_every_rank(team, [&] {
    if (team.rank() == 0) action();
  });
}

/// Returns when every rank has called it.
void meet(coll::Team& team);

/// Gives every rank what rank 0 has.
void spread(coll::Team& team, const Buffer& value);

/// Whether the condition holds on every rank.
bool unanimous(coll::Team& team, bool condition);

/// A number to compare in place of a text and a number.
std::uint64_t digest(std::string_view text, std::uint64_t number = 0);

}  // namespace starling::io
