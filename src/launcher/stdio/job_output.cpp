#include "launcher/stdio/job_output.hpp"

#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstring>

namespace starling::launcher {

std::vector<Destination> rank_destinations(const OutputOptions& options) {
  std::vector<Destination> destinations = output_destinations();
  if (options.has_files()) destinations = {destinations.front(), destinations.back()};
  if (options.merges_errors) destinations.resize(1);
  for (std::size_t stream = 0; stream < destinations.size(); ++stream) {
    if (!options.files[stream].empty()) destinations[stream] = {};
  }
  return destinations;
}

JobOutput::JobOutput(const Plan& plan, const RankMap& rank_map)
    : expander_(rank_map, plan.size()), copies_files_(plan.output.copies_files) {
  const OutputOptions& options = plan.output;
  LineMerger::Prefix prefix;
  if (options.time_stamps || !options.prefix.empty()) {
    prefix = [this, &options](int source) {
      return (options.time_stamps ? time_stamp() : "") + expander_.expand(options.prefix, source);
    };
  }
  const auto own_streams = std::ssize(output_destinations());
  for (int stream = 0; stream < own_streams; ++stream) streams_.emplace_back(STDOUT_FILENO + stream, prefix);
  if (options.has_files()) files_.emplace(options.files, plan.size(), expander_, prefix);
}

void JobOutput::add(int source, int stream, std::string_view text) {
  credit_[stream] += std::ssize(text);
  if (files_ && files_->add(source, stream, text)) {
    file_progress_ = files_->writer().progress();
    if (!copies_files_) return;
  }
  own_stream(stream).add(source, text);
}

void JobOutput::finish(int rank) {
  for (int stream = 0; stream < std::ssize(credit_); ++stream) add(rank, stream, "");
}

void JobOutput::close() {
  for (OutputStream& stream : streams_) stream.close();
  if (!files_) return;
  files_->close();
  file_progress_ = files_->writer().progress();
}

void JobOutput::watch(PollSet& poll_set) const {
  for (const OutputStream& stream : streams_) stream.watch(poll_set);
  if (files_) poll_set.for_input(files_->writer().descriptor());
}

void JobOutput::serve(const PollSet& poll_set) {
  for (OutputStream& stream : streams_) stream.serve(poll_set);
  if (files_ && poll_set.ready(files_->writer().descriptor())) file_progress_ = files_->writer().progress();
}

int JobOutput::take_credit(int stream) {
  if (own_stream(stream).congested() || file_progress_.congested()) return 0;
  const int bytes = static_cast<int>(std::min<std::int64_t>(credit_[stream], INT_MAX));
  credit_[stream] -= bytes;
  return bytes;
}

bool JobOutput::flushed() const {
  return file_progress_.backlog == 0 && std::ranges::all_of(streams_, &OutputStream::flushed);
}

bool JobOutput::reader_gone() const { return std::ranges::count(streams_, EPIPE, &OutputStream::error) > 0; }

std::optional<std::string> JobOutput::failure() const {
  for (const OutputStream& stream : streams_) {
    if (stream.error() == 0 || stream.error() == EPIPE) continue;
    return base::format("cannot write the ranks' output, so the rest of it is lost: {}", std::strerror(stream.error()));
  }
  if (file_progress_.file_error == 0) return std::nullopt;
  return base::format("cannot write {}, so some of its output is lost: {}", file_progress_.failed_file,
                      std::strerror(file_progress_.file_error));
}

}  // namespace starling::launcher
