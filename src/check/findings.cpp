#include "check/findings.hpp"

#include <mutex>

#include "base/setting.hpp"
#include "check/state.hpp"
#include "job/job.hpp"
#include "job/protocol.hpp"

namespace starling::check {
namespace {

enum class CheckMode : std::uint8_t { off, on, fatal };

const base::Setting<CheckMode, 3> check_setting{
    job::check_variable,
    {"0", "1", "fatal"},
    "Whether to look for mistakes in the program's use of MPI. With `fatal`, the first finding ends the job with exit "
    "code 1. `mpiexec --check` sets it.",
    base::SettingScope::job};

[[gnu::hot]] CheckMode check_mode() {
  static const CheckMode mode = check_setting.read();
  return mode;
}

bool is_new(FindingKind kind, const CallSite& site, const std::string& subject) {
  auto& reported = CheckerState::get().reported;
  const std::lock_guard lock(reported.mutex);
  return reported.keys.emplace(kind, subject.empty() ? site : CallSite(), subject).second;
}

}  // namespace

[[gnu::hot]] bool enabled() { return check_mode() != CheckMode::off; }

void report(FindingKind kind, const CallSite& site, const std::function<std::string()>& explain) {
  report(kind, site, {}, explain);
}

void report(FindingKind kind, const CallSite& site, const std::string& subject,
            const std::function<std::string()>& explain) {
  if (!is_new(kind, site, subject)) return;
  const std::string place = describe(site);
  const std::string finding = base::format("{}: {}", place, explain());
  end_job_if_fatal(finding);
  job::report_finding(base::format("{} {}", static_cast<int>(kind), subject.empty() ? place : subject), finding);
}

void end_job_if_fatal(std::string_view finding) {
  if (check_mode() == CheckMode::fatal) job::abort(1, base::format("check (fatal): {}", finding));
}

}  // namespace starling::check
