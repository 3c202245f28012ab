// How mpiexec learns what a rank is doing, so as to explain a job that stands still. Other launchers do not ask.
//
// A deadlock is proved by counting. Each rank gives a balance: the frames that it has sent, less those that it has
// handled, each weighted by a hash of its sender and receiver. The balances add up to zero only if every pair agrees.
// Suppose that they do, that each was taken while its rank was blocked, and that a rank wakes later all the same. The
// first to do so is woken by a frame that its sender had counted, and it had not. So no rank wakes, and it does not
// matter when each balance was taken, or how late it is heard.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/little_endian.hpp"
#include "base/text.hpp"

namespace starling::job {

struct Standing {
  enum class State : std::uint32_t {
    active,    ///< It is not waiting.
    blocked,   ///< Only a frame will wake it, unless a flag says otherwise.
    finished,  ///< It has left MPI, with this balance.
  };

  base::LittleEndian<std::uint64_t> balance = 0;
  base::LittleEndian<std::uint32_t> question = 0;  ///< Which this answers. Zero if the rank speaks unasked.
  base::LittleEndian<State> state = State::active;
  std::uint8_t may_be_helped = 0;  ///< By another thread, another job or a generalised request.
  std::uint8_t long_idle = 0;      ///< For longer than STARLING_IDLE_WARNING.
  std::uint8_t holds_sends = 0;    ///< See message/holds.hpp.
  std::uint8_t keep_job = 0;       ///< STARLING_ON_DEADLOCK is "wait".
};

/// From mpiexec.
struct Orders {
  std::uint32_t question = 0;  ///< The latest that has yet to be answered, if not zero.
  bool release_sends = false;
};

bool supervised();

/// Readable when there may be orders. Negative if none can come.
int order_descriptor();
Orders take_orders();

/// An answer has an account (account.hpp), of which about 2,000 bytes are kept.
void report_standing(const Standing& standing, std::string_view account = {});

/// Has one of the findings of STARLING_CHECK printed. Of those that have the same key, mpiexec prints the first.
void report_finding(std::string_view key, std::string_view explanation);

/// There will be no more from this process.
void report_checked();

// The words for those two, whoever prints them.
inline std::string finding_line(int rank, std::string_view explanation) {
  return base::format("check: rank {}: {}", rank, explanation);
}
inline std::string findings_summary(int count) {
  return count == 0 ? "check: no findings" : base::format("check: {} finding{}", count, count == 1 ? "" : "s");
}

}  // namespace starling::job
