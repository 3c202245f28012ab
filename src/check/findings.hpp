// Whether STARLING_CHECK is set, and how its findings are reported. A finding does not change the program's behaviour.
#pragma once

#include <cstdint>
#include <functional>
#include <mutex>
#include <set>
#include <string>
#include <utility>

#include "base/call_site.hpp"

namespace starling::check {

using base::CallSite;

/// The first call reads the setting.
bool enabled();

enum class FindingKind : std::uint8_t {
  tolerated,
  signature,
  changed_buffer,
  overlap,
  leaked_handle,
  unreceived_message,
  padding,
  memory_kind
};

/// The findings that have been reported already.
struct ReportedFindings {
  std::mutex mutex;
  std::set<std::pair<FindingKind, const void*>> sites;  ///< Each kind, with the return address of its call.
};

/// Reports each kind of finding once for each call site. `explain` is called only if the finding is reported.
void report(FindingKind kind, const CallSite& site, const std::function<std::string()>& explain);

}  // namespace starling::check
