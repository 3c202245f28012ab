#include "launcher/schedulers/remote_start.hpp"

#include <algorithm>
#include <cctype>

#include "job/environment.hpp"

namespace starling::launcher {
namespace {

/// A batch script's PATH often lacks the scheduler's own folder. The result is empty if the command is in neither.
std::string find_command(std::string_view name, const std::string& own_folder) {
  const std::string folders = base::format("{}:{}", job::text_in("PATH"), own_folder);
  for (std::string_view rest = folders; !rest.empty();) {
    std::string path = base::format("{}/{}", base::take_field(rest, ':'), name);
    if (::access(path.c_str(), X_OK) == 0) return path;
  }
  return "";
}

std::string find_remote_start(Scheduler scheduler) {
  switch (scheduler) {
    case Scheduler::pbs: {
      const std::string_view prefix = job::text_in("PBS_EXEC");
      return find_command("pbs_tmrsh", base::format("{}/bin", prefix.empty() ? "/opt/pbs" : prefix));
    }
    case Scheduler::lsf:
      return find_command("blaunch", std::string(job::text_in("LSF_BINDIR")));
    case Scheduler::grid_engine:
      return find_command("qrsh", base::format("{}/bin/{}", job::text_in("SGE_ROOT"), job::text_in("ARC")));
    case Scheduler::flux:
      return find_command("flux", "");
    default:
      return "";
  }
}

/// A plain word is left bare, which also suits a site that has its command use no shell.
std::string word_for_shell(const std::string& word) {
  const auto plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("/._-").find(static_cast<char>(letter)) != std::string_view::npos;
  };
  return !word.empty() && std::ranges::all_of(word, plain) ? word : base::quoted_for_shell(word);
}

}  // namespace

bool has_remote_start(Scheduler scheduler) { return !find_remote_start(scheduler).empty(); }

std::vector<std::string> remote_start_command(Scheduler scheduler, const Node& node,
                                              const std::vector<std::string>& words) {
  std::vector<std::string> command{find_remote_start(scheduler)};
  if (scheduler == Scheduler::flux) {
    command.insert(command.end(), {"exec", base::format("--rank={}", node.index), "--noinput", "--dir=/"});
  } else {
    if (scheduler == Scheduler::grid_engine) command.insert(command.end(), {"-inherit", "-nostdin"});
    command.push_back(node.name);
  }
  // Like rsh, blaunch and qrsh join the words and give them to a shell.
  const bool uses_shell = scheduler == Scheduler::lsf || scheduler == Scheduler::grid_engine;
  for (const std::string& word : words) command.push_back(uses_shell ? word_for_shell(word) : word);
  return command;
}

}  // namespace starling::launcher
