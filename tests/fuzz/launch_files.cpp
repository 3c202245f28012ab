// What mpiexec reads in the other MPIs' forms: rankfiles, files of programs, and variables.
#include "base/system_file.hpp"
#include "harness.hpp"
#include "launcher/options/command_line.hpp"
#include "launcher/options/config_file.hpp"
#include "launcher/options/rankfile.hpp"
#include "launcher/placement/cpu_binding.hpp"
#include "launcher/placement/host_bindings.hpp"

namespace starling::fuzz {
namespace {

const launcher::Machine& small_machine() {
  static const launcher::Machine machine{{0, 1, 2, 3, 5, 6}, "package:2 core:2 pu:2"};
  return machine;
}

void require_allowed(const std::vector<job::Cpus>& bindings) {
  for (const job::Cpus& cpus : bindings) require(std::ranges::includes(small_machine().allowed, cpus));
}

bool run_rankfile(std::string_view text) {
  std::vector<launcher::CpuList> lists;
  for (const auto& [rank, place] : launcher::parse_rankfile(text, "ranks", {{"a"}, {"b"}})) {
    require(rank >= 0 && rank < launcher::Plan::max_ranks);
    require(!place.host.empty() && !place.host.starts_with('-'));
    require(place.host.find_first_of(" \t;$`'\"\\") == std::string::npos);
    lists.push_back(place.cpus);
  }
  require_allowed(launcher::resolve_cpu_lists({}, lists, small_machine()));
  return true;
}

Seeds rankfile_seeds() {
  return {"rank 0=a slot=1:0-1\r\nRANK 1 = +n1 slot = 0,2 # two\n",
          "\xef\xbb\xbfrank 2=me@[::1] slot=0:*;1:0\nrank 0=c"};
}

/// Whatever placement a file asks for, by options or by variables, stays within the allowed CPUs.
bool run_config_file(std::string_view text) {
  for (int last = 0; const launcher::ConfigLine& line : launcher::parse_config_file(text, "programs")) {
    require(!line.words.empty() && line.number > last);
    last = line.number;
  }
  const std::vector<std::string_view> words{"-configfile", "programs"};
  const launcher::CommandLine line =
      launcher::parse_command_line(words, [text](const std::string&) { return std::string(text); });
  if (line.action > launcher::CommandLine::Action::map) return true;
  require(!line.plan.applications.empty() && launcher::has_valid_placement(line.plan));
  for (const launcher::Application& application : line.plan.applications) require(!application.program.command.empty());
  require_allowed(launcher::compute_cpu_bindings(line.plan.policy, std::min(line.plan.size(), 9), small_machine()));
  return true;
}

Seeds config_file_seeds() {
  return {
      "-n 2 -wdir 'a b' x \"it's\" # one\r\n\r\n-n 3 \\\n -envlist A,B y : z\n",
      "--map-by socket:PE=2:span --rank-by numa:span --cpu-set 0-2\n-n 3 -bind-to hwthread:2 x",
      "-genv I_MPI_PIN_DOMAIN [3,0xC] --mca mca_base_env_list 'A=1;B' --output tag,dir=d:nocopy x",
      "-bind-to user:0+2,5-6 --prepend-env A[:] b -n 3 x\n-genv I_MPI_PIN_PROCESSOR_LIST 0-2 -cpu-bind list:0,1:3 y"};
}

const Registration rankfile_harness({"rankfile", run_rankfile, rankfile_seeds});
const Registration config_file_harness({"config_file", run_config_file, config_file_seeds});

}  // namespace
}  // namespace starling::fuzz
