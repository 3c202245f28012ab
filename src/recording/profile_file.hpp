// A profile as JSON. docs/profiling.md describes it, and cli/ reads it.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "recording/wait_states.hpp"

namespace starling::recording {

/// The members of the file's object, without its braces. A trace has them too.
std::string profile_members(const Recordings& recordings, const std::map<int, WaitStates>& wait_states);

/// Quotes the text, and replaces whatever is not UTF-8. No byte grows to more than six.
std::string json_string(std::string_view text);

}  // namespace starling::recording
