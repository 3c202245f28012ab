// A trace in the JSON of Chrome's Trace Event Format, which Perfetto opens. A call is a complete event, and a message
// is a pair of flow events.
#pragma once

#include <cstddef>
#include <functional>
#include <string_view>

#include "recording/snapshot.hpp"

namespace starling::recording {

/// No fewer than the bytes that the event will take in the file.
std::size_t size_in_trace(const Event& event, const Site& site);

/// The same for all that a rank has there besides its events.
inline constexpr std::size_t rank_size_in_trace = 2048;

using Output = std::function<void(std::string_view text)>;

/// `members` become further members of the file's object.
void write_trace(const Recordings& recordings, std::string_view members, const Output& output);

}  // namespace starling::recording
