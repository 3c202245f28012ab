// Takes the output of all the ranks to mpiexec's own streams and to the ranks' files. It never blocks.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <optional>
#include <string_view>

#include "launcher/options/plan.hpp"
#include "launcher/stdio/output_stream.hpp"
#include "launcher/stdio/rank_files.hpp"
#include "launcher/stdio/stdio_pipe.hpp"

namespace starling::launcher {

/// Returns what the ranks' standard output and standard error lead to, or only the first if one pipe carries both.
std::vector<Destination> rank_destinations(const OutputOptions& options);

class JobOutput {
 public:
  JobOutput(const Plan& plan, const RankMap& rank_map);

  /// `stream` is an index into the ranks' destinations. Empty text means that the source's output has ended.
  void add(int source, int stream, std::string_view text);
  /// Ends the output of a rank whose host is lost.
  void finish(int rank);
  /// Prints a line of mpiexec's own to standard error.
  void print_line(std::string_view line) { streams_.back().print_line(line); }
  /// Stops waiting for the ends of lines, which a host that was lost never sends.
  void close();

  void watch(PollSet& poll_set) const;
  void serve(const PollSet& poll_set);

  /// Returns how many bytes have been added since it last gave credit, or zero while a reader is behind.
  [[nodiscard]] int take_credit(int stream);

  [[nodiscard]] bool flushed() const;
  /// Whether one of mpiexec's own streams is a pipe that its reader has closed.
  [[nodiscard]] bool reader_gone() const;
  /// Says what output has been lost for any other reason.
  [[nodiscard]] std::optional<std::string> failure() const;

 private:
  [[nodiscard]] OutputStream& own_stream(int stream) { return stream == 0 ? streams_.front() : streams_.back(); }

  PatternExpander expander_;
  bool copies_files_;
  std::deque<OutputStream> streams_;  ///< Standard output, and standard error if that is another file.
  std::optional<RankFiles> files_;
  AsyncWriter::WriteProgress file_progress_;
  std::array<std::int64_t, max_destinations> credit_{};
};

}  // namespace starling::launcher
