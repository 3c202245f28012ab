#include "job/source_lines.hpp"

#include <fcntl.h>

#include <array>
#include <map>
#include <vector>

#include "base/error.hpp"
#include "base/poll_set.hpp"
#include "base/system_file.hpp"
#include "job/hidden_child.hpp"
#include "job/inspector.hpp"

namespace starling::job {
namespace {

constexpr std::chrono::seconds time_for_lines{15};

/// Returns what the command has printed by then.
std::string output_of(std::vector<std::string> command) try {
  std::array<int, 2> ends{};
  base::checked(::pipe2(ends.data(), O_CLOEXEC), "make a pipe");
  const base::Descriptor pipe(ends[0]);
  const HiddenChild child(std::move(command), base::Descriptor(ends[1]));
  const base::OptionalDeadline deadline = base::Clock::now() + time_for_lines;
  std::string output;
  for (std::array<char, 4096> block; !base::due(deadline);) {
    base::PollSet poll_set;
    poll_set.for_input(pipe.get());
    poll_set.until(deadline);
    poll_set.sleep();
    if (!poll_set.ready(pipe.get())) continue;
    const ssize_t size = ::read(pipe.get(), block.data(), block.size());
    if (size <= 0) break;
    output.append(block.data(), size);
  }
  return output;
} catch (const base::Error&) {
  return {};
}

}  // namespace

void find_source_lines(recording::Recordings& recordings) {
  using recording::Site;
  std::map<std::pair<std::string_view, std::uint64_t>, std::vector<Site*>> places;
  for (auto& [rank, recording] : recordings) {
    for (Site& site : recording.sites) {
      if (!site.object.view().empty()) places[{site.object.view(), site.offset}].push_back(&site);
    }
  }
  if (places.empty()) return;

  std::vector<std::string> command{inspector_program(), lines_option};
  for (std::string_view object; const auto& [place, sites] : places) {
    if (std::exchange(object, place.first) != place.first) command.emplace_back(object);
    command.push_back(std::to_string(place.second));
  }
  const std::string output = output_of(std::move(command));
  std::string_view lines = std::string_view(output).substr(0, output.rfind('\n') + 1);
  for (const auto& [place, sites] : places) {
    std::string_view function = base::take_field(lines, '\n');
    const std::string_view location = base::take_field(function, '\t');
    for (Site* site : sites) {
      if (!location.empty()) site->location = decltype(Site::location)(location);
      if (!function.empty()) site->function = decltype(Site::function)(function);
    }
  }
}

}  // namespace starling::job
