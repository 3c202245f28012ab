// The files that the user has named for the ranks' output. mpiexec writes them, so they need be only on its own host.
// Several ranks, or both streams of one, may have the same file, and no line then holds text from two of them.
#pragma once

#include <array>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "launcher/stdio/async_writer.hpp"
#include "launcher/stdio/line_merger.hpp"
#include "launcher/stdio/output_pattern.hpp"

namespace starling::launcher {

class RankFiles {
 public:
  /// Creates or empties the files, and makes their folders. Throws an Error if that fails.
  RankFiles(const std::array<std::string, 2>& patterns, int ranks, const PatternExpander& expander,
            const LineMerger::Prefix& prefix);

  /// Returns false if the source has no file for the stream. Empty text means that its output has ended.
  bool add(int source, int stream, std::string_view text);
  /// Stops waiting for the ends of lines.
  void close();

  [[nodiscard]] AsyncWriter& writer() { return writer_; }
  [[nodiscard]] const AsyncWriter& writer() const { return writer_; }

 private:
  using Files = std::map<std::string, LineMerger>;

  Files files_;
  std::array<std::vector<Files::iterator>, 2> by_rank_;  ///< For each stream, this has every rank's file or is empty.
  AsyncWriter writer_;
};

}  // namespace starling::launcher
