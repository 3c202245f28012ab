#include "launcher/stdio/rank_files.hpp"

#include <fcntl.h>

#include <filesystem>

#include "base/descriptor.hpp"
#include "base/error.hpp"

namespace starling::launcher {
namespace {

void create_empty_file(const std::string& path, AsyncWriter& writer) {
  std::error_code ignored;  // If a folder cannot be made, open says why.
  std::filesystem::create_directories(std::filesystem::path(path).parent_path(), ignored);
  base::Descriptor file(base::checked(::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666),
                                      base::format("create the output file {}", path)));
  if (!std::filesystem::is_regular_file(path, ignored)) writer.keep_open(path, std::move(file));
}

}  // namespace

RankFiles::RankFiles(const std::array<std::string, 2>& patterns, int ranks, const PatternExpander& expander,
                     const LineMerger::Prefix& prefix) {
  // A merger's sources are the ranks' streams, two for each rank.
  const LineMerger::Prefix of_stream = prefix ? [prefix](int source) { return prefix(source / 2); } : prefix;
  for (int stream = 0; stream < 2; ++stream) {
    for (int rank = 0; rank < ranks && !patterns[stream].empty(); ++rank) {
      const auto [file, is_new] = files_.try_emplace(expander.expand(patterns[stream], rank), of_stream);
      if (is_new) create_empty_file(file->first, writer_);
      by_rank_[stream].push_back(file);
    }
  }
}

bool RankFiles::add(int source, int stream, std::string_view text) {
  if (source >= std::ssize(by_rank_[stream])) return false;
  auto& [path, merger] = *by_rank_[stream][source];
  text.empty() ? merger.finish(2 * source + stream) : merger.add(2 * source + stream, text);
  writer_.append_to_file(path, merger.take());
  return true;
}

void RankFiles::close() {
  for (auto& [path, merger] : files_) {
    merger.release_all();
    writer_.append_to_file(path, merger.take());
  }
}

}  // namespace starling::launcher
