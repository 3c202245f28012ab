#include "job/command_settings.hpp"

#include "base/system_file.hpp"

namespace starling::job {

const base::Setting<Redirection, 2> redirect_setting{
    "STARLING_REDIRECT",
    {"1", "0"},
    "Whether `mpiexec` makes programs that were built for another MPI load Starling. `--no-redirect` sets it to 0.",
    base::SettingScope::commands};

const base::TextSetting remote_shell_setting{"STARLING_LAUNCHER_EXEC",
                                             {"a command"},
                                             "How `mpiexec` and `MPI_Comm_spawn` reach other hosts, in place of `ssh` "
                                             "or the scheduler's command. `--launcher-exec` sets it."};

const base::Setting<FaultTolerance, 4> fault_tolerance_setting{
    "STARLING_FT",
    {"no", "ulfm", "mpi", "mpich"},
    "Whether `mpiexec` lets a job go on when ranks die. `--with-ft` sets it, and `-disable-auto-cleanup` sets it to "
    "`mpich`.",
    base::SettingScope::commands};

const base::TextSetting host_timeout_setting{
    "STARLING_HOST_TIMEOUT",
    {"a positive whole number", base::is_positive_number, "4"},
    "The seconds of silence after which `mpiexec --with-ft` gives a host up for dead.",
    base::SettingScope::commands};

const base::TextSetting c_compiler_setting{
    "STARLING_CC",
    {"a path or a command"},
    "The compiler that `mpicc` runs, in place of the default one and of other MPIs' variables.",
    base::SettingScope::commands};
const base::TextSetting cxx_compiler_setting{
    "STARLING_CXX",
    {"a path or a command"},
    "The compiler that `mpicxx` runs, in place of the default one and of other MPIs' variables.",
    base::SettingScope::commands};
const base::TextSetting fortran_compiler_setting{
    "STARLING_FC",
    {"a path or a command"},
    "The compiler that `mpifort` runs, in place of the default one and of other MPIs' variables.",
    base::SettingScope::commands};

std::vector<std::string> words_of(std::string_view command) {
  std::vector<std::string> words;
  while (!command.empty()) {
    if (const std::string_view word = base::take_field(command, ' '); !word.empty()) words.emplace_back(word);
  }
  return words;
}

}  // namespace starling::job
