#include "io/verdict.hpp"

#include <array>
#include <functional>

#include "coll/forms.hpp"

namespace starling::io {
namespace {

struct Report {
  ErrorClass error_class{};
  std::array<char, 508> sentence{};  ///< Null-terminated.
};

}  // namespace

coll::Routine Verdict::agree(coll::Exchange& exchange, Verdict& verdict) {
  const std::uint64_t own_vote = verdict.failed() ? exchange.rank() : exchange.size();
  std::array<std::uint64_t, 3> least{own_vote, verdict.value_, ~verdict.value_};
  co_await coll::keep_least(exchange, least);

  if (const auto culprit = static_cast<int>(least[0]); culprit < exchange.size()) {
    Report report;
    if (culprit == exchange.rank()) {
      report.error_class = verdict.error_->error_class();
      std::string_view(verdict.error_->what()).copy(report.sentence.data(), report.sentence.size() - 1);
    }
    const Buffer buffer = Buffer::of_value(report);
    co_await coll::broadcast(exchange, buffer, culprit);
    if (culprit == exchange.rank()) co_return;
    verdict.error_ = std::make_unique<base::Error>(report.error_class,
                                                   base::format("on rank {}, {}", culprit, report.sentence.data()));
  } else if (least[1] != ~least[2]) {
    verdict.error_ =
        std::make_unique<base::Error>(ErrorClass::not_same, base::format("the ranks differ in {}", verdict.what_));
  }
}

void Verdict::pronounce(coll::Team& team) {
  coll::run<agree>(team, std::ref(*this));
  if (error_) throw base::Error(*error_);
}

void meet(coll::Team& team) { coll::run<coll::barrier>(team); }

void spread(coll::Team& team, const Buffer& value) { coll::run<coll::broadcast>(team, value, 0); }

bool unanimous(coll::Team& team, bool condition) {
  std::uint64_t least = condition;
  coll::run<coll::keep_least>(team, std::span(&least, 1));
  return least != 0;
}

std::uint64_t digest(std::string_view text, std::uint64_t number) {
  return message::Context{std::hash<std::string_view>()(text), 0}.derive(number).low;
}

}  // namespace starling::io
