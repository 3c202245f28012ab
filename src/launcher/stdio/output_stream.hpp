// One of mpiexec's output streams, which the ranks of every host feed. It never blocks.
#pragma once

#include <string_view>

#include "base/poll_set.hpp"
#include "launcher/stdio/async_writer.hpp"
#include "launcher/stdio/line_merger.hpp"

namespace starling::launcher {

class OutputStream {
 public:
  OutputStream(int destination, LineMerger::Prefix prefix);

  /// Empty text means that the rank's output has ended.
  void add(int rank, std::string_view text);
  /// Prints a line of mpiexec's own.
  void print_line(std::string_view line);
  /// Stops waiting for the ends of lines, which a host that was lost never sends.
  void close();

  void watch(PollSet& poll_set) const;
  void serve(const PollSet& poll_set);

  /// Whether the reader is behind.
  [[nodiscard]] bool congested() const { return progress_.congested(); }
  [[nodiscard]] bool flushed() const { return progress_.backlog == 0; }
  /// The errno that has stopped the writing, or zero.
  [[nodiscard]] int error() const { return progress_.error; }

 private:
  [[nodiscard]] OptionalDeadline deadline() const;
  void pass_on();
  void note_progress();

  bool terminal_;
  LineMerger merger_;
  AsyncWriter writer_;
  AsyncWriter::WriteProgress progress_;
  base::Clock::time_point last_printed_;
  base::Clock::time_point congested_since_;
  std::optional<std::uint64_t> contended_turn_;  ///< The merger's last turn in which text was held.
  base::Clock::time_point turn_ends_;
};

}  // namespace starling::launcher
