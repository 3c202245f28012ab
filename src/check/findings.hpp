// Whether STARLING_CHECK is set, and how what it finds is reported. A finding changes nothing that the program does.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "base/call_site.hpp"

namespace starling::check {

using base::CallSite;

/// Reads the setting, the first time.
bool enabled();

enum class Mistake : std::uint8_t { signature, changed_buffer, overlap, left_handle, left_message, padding };

/// Each mistake is reported once for each place in the program, and only then is it explained.
void report(Mistake mistake, const CallSite& site, const std::function<std::string()>& explain);

}  // namespace starling::check
