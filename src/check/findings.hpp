// Whether STARLING_CHECK is set, and how its findings are reported. The program goes on after a finding, unless the
// setting is "fatal".
#pragma once

#include <cstdint>
#include <functional>
#include <mutex>
#include <set>
#include <string>
#include <tuple>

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
  memory_kind,
  unaddressable,
  thread_level,
  shared_by_threads,
  mixed_sessions,
  never_started,
  collective_order,
  conflict,
  false_assertion,
  window_memory
};

/// The findings that have been reported already.
struct ReportedFindings {
  std::mutex mutex;
  std::set<std::tuple<FindingKind, CallSite, std::string>> keys;
};

/// Reports each kind of finding once for each call site. `explain` is called only if the finding is reported.
void report(FindingKind kind, const CallSite& site, const std::function<std::string()>& explain);

/// Reports a finding once for each `subject`, in whichever calls it is found.
void report(FindingKind kind, const CallSite& site, const std::string& subject,
            const std::function<std::string()>& explain);

/// `report` calls this. So must the maker of any other finding.
void end_job_if_fatal(std::string_view finding);

}  // namespace starling::check
