#include "launcher/stdio/output_stream.hpp"

#include <unistd.h>

#include <algorithm>

#include "base/text.hpp"

namespace starling::launcher {
namespace {

/// How long a partial line may keep other ranks waiting. The time does not run while the reader is behind, because the
/// line's rank is then kept from finishing it.
constexpr std::chrono::seconds max_turn{1};

/// On a terminal, how long a partial line may go without new text and still keep other ranks waiting.
constexpr std::chrono::milliseconds max_pause{200};

}  // namespace

OutputStream::OutputStream(int destination, LineMerger::Prefix prefix)
    : terminal_(::isatty(destination) == 1), merger_(std::move(prefix)), writer_(destination) {}

void OutputStream::add(int rank, std::string_view text) {
  if (text.empty()) {
    merger_.finish(rank);
  } else {
    merger_.add(rank, text);
  }
  pass_on();
}

void OutputStream::print_line(std::string_view line) {
  merger_.add(LineMerger::launcher, base::format("{}\n", line));
  pass_on();
}

void OutputStream::close() {
  merger_.release_all();
  pass_on();
}

void OutputStream::watch(PollSet& poll_set) const {
  poll_set.for_input(writer_.descriptor());
  poll_set.until(deadline());
}

void OutputStream::serve(const PollSet& poll_set) {
  if (poll_set.ready(writer_.descriptor())) note_progress();
  if (!due(deadline())) return;
  merger_.release();
  pass_on();
}

OptionalDeadline OutputStream::deadline() const {
  if (!merger_.contended() || congested()) return std::nullopt;
  return terminal_ ? std::min(turn_ends_, last_printed_ + max_pause) : turn_ends_;
}

void OutputStream::pass_on() {
  if (merger_.contended() && std::exchange(contended_turn_, merger_.turn()) != merger_.turn()) {
    congested_since_ = base::Clock::now();  // Only the congestion during a turn lengthens it.
    turn_ends_ = congested_since_ + max_turn;
  }
  const std::string text = merger_.take();
  if (text.empty()) return;
  last_printed_ = base::Clock::now();
  writer_.write(text);
  note_progress();
}

void OutputStream::note_progress() {
  const bool was_congested = congested();
  progress_ = writer_.progress();
  if (congested() && !was_congested) congested_since_ = base::Clock::now();
  if (was_congested && !congested()) turn_ends_ += base::Clock::now() - congested_since_;
}

}  // namespace starling::launcher
