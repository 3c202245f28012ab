#include "tool/startup.hpp"

#include <atomic>
#include <cstdio>

#include "base/setting.hpp"
#include "base/text.hpp"
#include "comm/world.hpp"
#include "job/command_settings.hpp"
#include "job/foreign_variables.hpp"
#include "job/installation.hpp"
#include "job/job.hpp"
#include "job/stray_variables.hpp"
#include "progress/engine.hpp"

namespace starling::tool {
namespace {

const base::Setting<bool, 2> verbose_setting{
    job::verbose_variable,
    {"0", "1"},
    "Whether rank 0 prints the version, ABI, library path, size and transports at initialisation, and the other MPIs' "
    "variables that are ignored."};

constinit std::atomic<bool> names_checked = false;

}  // namespace

[[gnu::hot]] void validate_settings() {
  for (const base::AnySetting* setting : base::all_settings()) setting->check(setting->peek());
  if (names_checked.exchange(true)) return;
  for (const job::StrayVariable& stray : job::stray_variables()) {
    if (stray.meant && job::current().rank == 0 && !job::current().spawned) {
      std::fprintf(stderr, "starling: %s\n", stray.warning().c_str());
    }
  }
}

[[gnu::hot]] void print_banner(std::string (*library_version)()) {
  if (!verbose_setting.read() || comm::world().rank() != 0) return;
  const int size = comm::world().size();
  const std::string line =
      base::format("starling: {} from {}, {} {}, over {}\n", library_version(), job::own_file(), base::grouped(size),
                   size == 1 ? "rank" : "ranks", progress::engine().transports().names());
  std::fputs(line.c_str(), stderr);
  for (const std::string& name : job::ignored_foreign_variables()) {
    std::fprintf(stderr, "starling: %s is ignored\n", base::printable(name).c_str());
  }
}

}  // namespace starling::tool
