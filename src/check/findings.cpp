#include "check/findings.hpp"

#include <mutex>

#include "base/setting.hpp"
#include "check/state.hpp"
#include "job/protocol.hpp"

namespace starling::check {
namespace {

const base::Setting<bool, 2> check_setting{
    job::check_variable,
    {"0", "1"},
    "Whether to look for mistakes in the program's use of MPI. `mpiexec --check` sets it.",
    base::SettingScope::job};

bool is_new(FindingKind kind, const CallSite& site) {
  auto& reported = CheckerState::get().reported;
  const std::lock_guard lock(reported.mutex);
  return reported.sites.emplace(kind, site.return_address).second;
}

}  // namespace

[[gnu::hot]] bool enabled() {
  static const bool wanted = check_setting.read();
  return wanted;
}

void report(FindingKind kind, const CallSite& site, const std::function<std::string()>& explain) {
  if (!is_new(kind, site)) return;
  const std::string place = describe(site);
  job::report_finding(base::format("{} {}", static_cast<int>(kind), place), base::format("{}: {}", place, explain()));
}

}  // namespace starling::check
