#include "recording/messages.hpp"

#include <algorithm>
#include <map>
#include <tuple>

namespace starling::recording {
namespace {

/// The messages with one sender, receiver, context and tag, which cannot overtake one another.
struct Stream {
  std::vector<const Event*> sends;  ///< These are in the order of their ordinals.
  std::vector<const Event*> receives;
};

/// Receives match in the order in which they were posted, but have their ordinals in the order in which the program
/// completed them.
void match_stream(Stream& stream, std::vector<Message>& messages) {
  const std::vector<const Event*> as_completed = stream.receives;
  std::ranges::sort(stream.receives, {}, [](const Event* event) { return std::pair(event->start, event->ordinal); });
  auto send = stream.sends.begin();
  for (std::size_t index = 0; index < as_completed.size(); ++index) {
    const std::uint64_t ordinal = as_completed[index]->ordinal;
    while (send != stream.sends.end() && (*send)->ordinal < ordinal) ++send;
    if (send != stream.sends.end() && (*send)->ordinal == ordinal) messages.push_back({*send, stream.receives[index]});
  }
}

}  // namespace

std::vector<Message> match_messages(const Recordings& recordings) {
  std::map<std::tuple<int, int, std::uint64_t, int>, Stream> streams;
  for (const auto& [rank, recording] : recordings) {
    std::span<const Event> events = recording.events;
    while (!events.empty() && events.back().kind != Event::Kind::call) events = events.first(events.size() - 1);
    for (const Event& event : events) {
      if (event.kind == Event::Kind::send) {
        streams[{rank, event.peer, event.context, event.tag}].sends.push_back(&event);
      } else if (event.kind == Event::Kind::receive) {
        streams[{event.peer, rank, event.context, event.tag}].receives.push_back(&event);
      }
    }
  }
  std::vector<Message> messages;
  for (auto& [key, stream] : streams) match_stream(stream, messages);
  return messages;
}

}  // namespace starling::recording
