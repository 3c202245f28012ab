#include "check/findings.hpp"

#include <mutex>
#include <set>
#include <utility>

#include "base/lasting.hpp"
#include "base/setting.hpp"
#include "job/protocol.hpp"

namespace starling::check {
namespace {

const base::Setting<bool, 2> check_setting{
    job::check_variable,
    {"0", "1"},
    "Whether to look for mistakes in the program's use of MPI. `mpiexec --check` sets it.",
    base::Scope::job};

struct Reported {
  std::mutex mutex;
  std::set<std::pair<Mistake, const void*>> places;
};

bool is_new(Mistake mistake, const CallSite& site) {
  auto& reported = base::lasting<Reported>();
  const std::lock_guard lock(reported.mutex);
  return reported.places.emplace(mistake, site.return_address).second;
}

}  // namespace

bool enabled() {
  static const bool wanted = check_setting.read();
  return wanted;
}

void report(Mistake mistake, const CallSite& site, const std::function<std::string()>& explain) {
  if (!is_new(mistake, site)) return;
  const std::string place = describe(site);
  job::report_finding(base::format("{} {}", static_cast<int>(mistake), place),
                      base::format("{}: {}", place, explain()));
}

}  // namespace starling::check
