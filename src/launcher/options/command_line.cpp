// This is a table of options rather than CLI11, which would need more code around it. CLI11 has no long options with
// one dash, no option whose number of values depends on the first (`-env K V`, `-env K=V`), and no way to go back to
// options after a program's own arguments (`a : b`).
#include "launcher/options/command_line.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>
#include <filesystem>
#include <utility>

#include "base/error.hpp"
#include "base/system_file.hpp"
#include "job/command_settings.hpp"
#include "job/protocol.hpp"
#include "launcher/options/policy_options.hpp"

namespace starling::launcher {
namespace {

class OptionParser {
 public:
  explicit OptionParser(std::span<const std::string_view> words) : rest_(words) {}

  CommandLine parse();

  // The other public members are for the options' actions.

  /// Takes the option's first value. A word that looks like an option is refused.
  std::string_view value();
  /// Takes the value that follows a name. It may be a flag for another program, so only mpiexec's own options are
  /// refused.
  std::string_view second_value();
  int count();
  int number();
  std::chrono::milliseconds duration();
  /// NAME=VALUE, or NAME VALUE.
  job::Variable variable();
  /// NAME=VALUE, or a NAME alone, which asks for the value that mpiexec has.
  void export_variable();
  void set_error_handler();
  void set_remote_shell();
  void add_hosts();
  void set_hostfile();
  void set_check();
  void set_output_path(const char* variable);

  CommandLine line;
  Plan& plan = line.plan;
  Application application;
  std::vector<job::Variable> common_variables;
  int literal_words = 0;  ///< How many words of the next program and its arguments are taken literally, even ":".

 private:
  [[nodiscard]] bool at(std::string_view word) const { return !rest_.empty() && rest_.front() == word; }
  std::string_view take_word();
  std::string_view take_value(bool (*is_option)(std::string_view));
  void read_option();
  void read_program();
  void finish();
  [[nodiscard]] job::Variable make_variable(std::string_view name, std::string_view text) const;

  /// The variables that -x has given after a colon. As in Open MPI 5, they apply only to one program.
  struct Exports {
    std::vector<job::Variable> variables;
    std::vector<std::string_view> inherited;
  };

  /// There is one for each program so far, and one for the program that is being read.
  std::vector<Exports> exports_{1};
  std::span<const std::string_view> rest_;
  std::string_view option_;                         ///< The current option, as the user spelt it.
  std::string_view values_;                         ///< The values that the current option needs.
  std::optional<std::string_view> attached_value_;  ///< The VALUE of --option=VALUE.
};

struct Option {
  std::string_view spellings;  ///< The customary spellings. Each may have one dash or two.
  std::string_view values;
  std::string_view help;
  void (*act)(OptionParser&);
};

constexpr auto application_options = std::to_array<Option>({
    {"-n, -np, -c", "COUNT", "Start this many ranks (default: one for each slot, or 1)",
     [](OptionParser& parser) {
       parser.application.ranks = parser.count();
       parser.application.counted = true;
     }},
    {"-wdir, -wd", "FOLDER", "Run in this folder",
     [](OptionParser& parser) { parser.application.program.directory = parser.value(); }},
    {"-path", "FOLDER[:FOLDER...]", "Look for the program there before PATH",
     [](OptionParser& parser) { parser.application.program.search_path = parser.value(); }},
    {"-env", "NAME=VALUE | NAME VALUE", "Set an environment variable",
     [](OptionParser& parser) { parser.application.program.variables.push_back(parser.variable()); }},
    {"-initial-errhandler", "NAME", "Begin with mpi_errors_are_fatal, mpi_errors_abort or mpi_errors_return",
     [](OptionParser& parser) { parser.set_error_handler(); }},
    {"-memory-alloc-kinds", "KIND[,KIND...]", "Ask for these kinds of memory",
     [](OptionParser& parser) {
       parser.application.program.variables.push_back({job::memory_kinds_variable, std::string(parser.value())});
     }},
    {"-appnum", "NUMBER", "Set MPI_APPNUM (default: the program's place, from 0)",
     [](OptionParser& parser) { parser.application.number = parser.number(); }},
});

constexpr auto host_options = std::to_array<Option>({
    {"-host, -H, -hosts", "HOST[:SLOTS],...", "Run on these hosts", [](OptionParser& parser) { parser.add_hosts(); }},
    {"--hostfile, -f, -machinefile", "FILE", "Run on the hosts in this file, one to a line",
     [](OptionParser& parser) { parser.set_hostfile(); }},
});

constexpr auto job_options = std::to_array<Option>({
    {"-ppn, -N, -npernode, -perhost", "COUNT", "Give every host this many slots",
     [](OptionParser& parser) { parser.plan.ranks_per_host = parser.count(); }},
    {"--launcher-exec", "COMMAND", "Reach other hosts with this command in place of ssh or the scheduler's",
     [](OptionParser& parser) { parser.set_remote_shell(); }},
    {"--fan-out", "COUNT", "Let each host start this many others (default: 32)",
     [](OptionParser& parser) { parser.plan.fan_out = parser.count(); }},
    {"-genv", "NAME=VALUE | NAME VALUE", "Set an environment variable for every program",
     [](OptionParser& parser) { parser.common_variables.push_back(parser.variable()); }},
    {"-x", "NAME[=VALUE]", "The same, but after a \":\" only for that program. A NAME alone is inherited",
     [](OptionParser& parser) { parser.export_variable(); }},
    {"--bind-to", "PART | none", "Bind each rank to one such part of the machine, or to nothing",
     [](OptionParser& parser) { read_binding(parser.value(), parser.plan.policy); }},
    {"--map-by", "[ppr:N:]PART[:PE=N]", "Deal ranks to these parts in turn, N (ppr) at a time, with N (PE) cores each",
     [](OptionParser& parser) { read_mapping(parser.value(), parser.plan.policy); }},
    {"--tag-output, -l, -prepend-rank", "", "Begin each line of output with [RANK]",
     [](OptionParser& parser) { parser.plan.tag_output = true; }},
    {"-usize", "COUNT", "Set MPI_UNIVERSE_SIZE",
     [](OptionParser& parser) {
       parser.common_variables.push_back({job::universe_variable, std::to_string(parser.count())});
     }},
    {"--no-redirect", "", "Let programs that were built for another MPI load that, and not Starling",
     [](OptionParser& parser) { parser.common_variables.push_back({job::redirect_setting.name, "0"}); }},
    {"--check", "", "Look for mistakes in the program's use of MPI. With =fatal, the first one ends the job",
     [](OptionParser& parser) { parser.set_check(); }},
    {"--profile", "FILE", "Have rank 0 write a profile there, for `starling report`",
     [](OptionParser& parser) { parser.set_output_path(job::profile_variable); }},
    {"--trace", "FILE", "Write a timeline of the MPI calls there, for Perfetto",
     [](OptionParser& parser) { parser.set_output_path(job::trace_variable); }},
    {"--with-ft", "ulfm | mpi | no", "Let the job go on when ranks die (ulfm and mpi are the same)",
     [](OptionParser& parser) {
       parser.common_variables.push_back({job::fault_tolerance_setting.name, std::string(parser.value())});
     }},
    {"-disable-auto-cleanup", "", "The same, but report no death, and exit with the first one's code",
     [](OptionParser& parser) { parser.common_variables.push_back({job::fault_tolerance_setting.name, "mpich"}); }},
    {"--timeout", "SECONDS", "Say what the ranks are doing after this long, and end the job with code 124 (0: never)",
     [](OptionParser& parser) {
       const std::chrono::milliseconds limit = parser.duration();
       parser.plan.timeout = limit.count() == 0 ? std::nullopt : std::optional(limit);
     }},
    {"--kill-after", "SECONDS", "Give ranks this long to end after a signal (default: 1)",
     [](OptionParser& parser) { parser.plan.kill_after = parser.duration(); }},
    {"-h, --help", "", "Print this", [](OptionParser& parser) { parser.line.request = CommandLine::Request::help; }},
    {"-V, --version", "", "Print the version",
     [](OptionParser& parser) { parser.line.request = CommandLine::Request::version; }},
});

constexpr auto spawn_options = std::to_array<Option>({
    {"--spawned", "PID", "Let the job meet its parent, and use the CPUs of this process (0: mpiexec's own)",
     [](OptionParser& parser) {
       parser.plan.spawned = true;
       parser.plan.affinity_source = parser.number();
     }},
    {"--words", "COUNT", "Take this many words as the next program and its arguments, whatever they are",
     [](OptionParser& parser) { parser.literal_words = parser.count(); }},
});

constexpr auto ignored_options = std::to_array<Option>({
    {"--oversubscribe", "", "Nothing: ranks may always outnumber cores", [](OptionParser&) {}},
    {"--use-hwthread-cpus", "", "Nothing: hardware threads always count as CPUs", [](OptionParser&) {}},
    {"--allow-run-as-root", "", "Nothing: root may always run a job", [](OptionParser&) {}},
    {"-genvall, -envall", "", "Nothing: ranks always inherit every variable", [](OptionParser&) {}},
    {"--mca, --prtemca, --pmixmca", "NAME VALUE", "Nothing: Starling's settings are STARLING_* variables",
     [](OptionParser& parser) {
       parser.value();
       parser.second_value();
     }},
});

struct OptionGroup {
  std::string_view title;
  std::span<const Option> options;
};

constexpr auto option_groups = std::to_array<OptionGroup>({
    {"For the program that follows", application_options},
    {"For the programs that follow, until the next such option", host_options},
    {"For the whole job", job_options},
    {"Given by MPI_Comm_spawn", spawn_options},
    {"Accepted for the sake of existing scripts", ignored_options},
});

std::string_view without_dashes(std::string_view spelling) {
  return spelling.substr(spelling.starts_with("--") ? 2 : 1);
}

/// Returns null if there is no such option.
const Option* find_option(std::string_view spelling) {
  for (const OptionGroup& group : option_groups) {
    for (const Option& option : group.options) {
      for (std::string_view rest = option.spellings; !rest.empty(); base::take_field(rest, ' ')) {
        if (without_dashes(base::take_field(rest, ',')) == without_dashes(spelling)) return &option;
      }
    }
  }
  return nullptr;
}

std::string_view without_value(std::string_view word) { return word.substr(0, word.find('=')); }

/// A negative number does not look like an option.
bool looks_like_option(std::string_view word) {
  return word.size() > 1 && word.front() == '-' && !base::parse_number<double>(word);
}

bool is_own_option(std::string_view word) { return looks_like_option(word) && find_option(without_value(word)); }

CommandLine OptionParser::parse() {
  for (;; take_word()) {
    while (!rest_.empty() && rest_.front().starts_with('-') && !at("--")) {
      read_option();
      if (line.request != CommandLine::Request::launch) return line;
    }
    if (at("--")) take_word();
    read_program();
    if (rest_.empty()) break;
  }
  finish();
  return line;
}

std::string_view OptionParser::take_word() {
  const std::string_view word = rest_.front();
  rest_ = rest_.subspan(1);
  return word;
}

void OptionParser::read_option() {
  const std::string_view word = take_word();
  option_ = without_value(word);
  if (option_ != word) attached_value_ = word.substr(option_.size() + 1);
  const Option* option = find_option(option_);
  if (!option) fail(ErrorClass::arg, "unknown option {}", option_);
  values_ = option->values;
  option->act(*this);
  if (attached_value_) fail(ErrorClass::arg, "{} takes no value", option_);
}

void OptionParser::read_program() {
  std::vector<std::string>& command = application.program.command;
  while (!rest_.empty() && (!at(":") || std::ssize(command) < literal_words)) command.emplace_back(take_word());
  literal_words = 0;
  if (command.empty()) fail(ErrorClass::arg, "no program is named{}", plan.applications.empty() ? "" : " after \":\"");
  if (command.front().empty()) fail(ErrorClass::arg, "the program's name is empty");
  plan.applications.push_back(std::exchange(application, {}));
  exports_.emplace_back();
}

void OptionParser::finish() {
  int size = 0;
  for (std::size_t index = 0; Application & each : plan.applications) {
    size += each.ranks;
    if (size > Plan::max_ranks) fail(ErrorClass::arg, "a job has at most {} ranks", base::grouped(Plan::max_ranks));
    // A variable's last value holds, so the job's variables come first and those of -env last.
    const Exports& exports = exports_[index++];
    std::vector<job::Variable> variables = common_variables;
    std::erase_if(variables, [&](const job::Variable& one) { return std::ranges::count(exports.inherited, one.name); });
    variables.insert(variables.end(), exports.variables.begin(), exports.variables.end());
    each.program.variables.insert(each.program.variables.begin(), variables.begin(), variables.end());
  }
  read_fault_tolerance(common_variables, plan);
  const bool counted = std::ranges::any_of(plan.applications, &Application::counted);
  if (plan.policy.ranks_in_a_row && plan.policy.map_by != HardwareLevel::machine && !counted) {
    fail(ErrorClass::arg, "--map-by ppr does not set the number of ranks. Give that with -n");
  }
}

std::string_view OptionParser::take_value(bool (*is_option)(std::string_view)) {
  if (rest_.empty()) fail(ErrorClass::arg, "{} needs {}", option_, values_);
  if (at(":") || at("--") || is_option(rest_.front())) {
    fail(ErrorClass::arg, "{} needs {} before \"{}\". If that is the value, put \"=\" before it and no space", option_,
         values_, rest_.front());
  }
  return take_word();
}

std::string_view OptionParser::value() {
  const auto attached = std::exchange(attached_value_, std::nullopt);
  return attached ? *attached : take_value(looks_like_option);
}

std::string_view OptionParser::second_value() { return take_value(is_own_option); }

int OptionParser::count() { return read_count(value(), option_); }

int OptionParser::number() {
  const std::string_view text = value();
  const int number = base::parse_number<int>(text).value_or(-1);
  if (number < 0) fail(ErrorClass::arg, "{} needs a whole number that is not negative, not \"{}\"", option_, text);
  return number;
}

std::chrono::milliseconds OptionParser::duration() {
  constexpr std::int64_t most = 1'000'000'000;
  const std::string_view text = value();
  const double seconds = base::parse_number<double>(text).value_or(-1);
  if (!(seconds >= 0 && seconds <= most)) {
    fail(ErrorClass::arg, "{} needs a number of seconds from 0 to {}, not \"{}\"", option_, base::grouped(most), text);
  }
  return std::chrono::milliseconds(std::llround(std::ceil(seconds * 1000)));
}

job::Variable OptionParser::make_variable(std::string_view name, std::string_view text) const {
  if (name.empty()) fail(ErrorClass::arg, "{} needs a variable's name", option_);
  return {std::string(name), std::string(text)};
}

job::Variable OptionParser::variable() {
  std::string_view text = value();
  const bool has_value = text.find('=') != std::string_view::npos;
  const std::string_view name = base::take_field(text, '=');
  return make_variable(name, has_value ? text : second_value());
}

void OptionParser::export_variable() {
  std::string_view text = value();
  const bool has_value = text.find('=') != std::string_view::npos;
  const std::string_view name = base::take_field(text, '=');
  if (plan.applications.empty()) {
    if (has_value) common_variables.push_back(make_variable(name, text));
  } else if (has_value) {
    exports_.back().variables.push_back(make_variable(name, text));
  } else {
    exports_.back().inherited.push_back(name);
  }
}

void OptionParser::add_hosts() {
  if (!application.hostfile.empty()) fail(ErrorClass::arg, "{} cannot be combined with a hostfile", option_);
  const HostList more = parse_host_option(value(), option_);
  application.hosts.insert(application.hosts.end(), more.begin(), more.end());
}

void OptionParser::set_hostfile() {
  if (!application.hosts.empty() || !application.hostfile.empty()) {
    fail(ErrorClass::arg, "{} cannot be combined with another list of hosts", option_);
  }
  application.hostfile = value();
  if (application.hostfile.empty()) fail(ErrorClass::arg, "{} needs a file's name", option_);
}

void OptionParser::set_check() {
  const auto mode = std::exchange(attached_value_, std::nullopt);
  if (mode && mode != "fatal") fail(ErrorClass::arg, "{} takes no value but \"fatal\", not \"{}\"", option_, *mode);
  common_variables.push_back({job::check_variable, std::string(mode.value_or("1"))});
}

void OptionParser::set_output_path(const char* variable) {
  const std::string_view file = value();
  if (file.empty()) fail(ErrorClass::arg, "{} needs a file's name", option_);
  // The path is made absolute, because rank 0 may run in another folder.
  common_variables.push_back({variable, std::filesystem::absolute(file)});
}

void OptionParser::set_error_handler() {
  std::string name(value());
  for (char& letter : name) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  if (std::ranges::count(job::error_handler_names, name) == 0) {
    fail(ErrorClass::arg, "{} needs mpi_errors_are_fatal, mpi_errors_abort or mpi_errors_return, not \"{}\"", option_,
         name);
  }
  application.program.variables.push_back({job::error_handler_variable, name});
}

void OptionParser::set_remote_shell() {
  const std::string_view command = value();
  plan.remote_shell = job::words_of(command);
  if (plan.remote_shell.empty()) fail(ErrorClass::arg, "{} needs a command", option_);
  // The variable passes the command on to the jobs that ranks spawn.
  common_variables.push_back({job::remote_shell_setting.name, std::string(command)});
}

}  // namespace

CommandLine parse_command_line(std::span<const std::string_view> words) { return OptionParser(words).parse(); }

std::string help_text() {
  std::string text =
      "Usage: mpiexec [OPTION...] PROGRAM [ARGUMENT...] [: [OPTION...] PROGRAM [ARGUMENT...]]...\n"
      "Run an MPI job, on this host or on others. Every option may be spelt with one dash or two.\n";
  for (const OptionGroup& group : option_groups) {
    text += base::format("\n{}:\n", group.title);
    for (const Option& option : group.options) {
      text += base::format("  {:<39} {}\n", base::format("{} {}", option.spellings, option.values), option.help);
    }
  }
  return text +
         base::format(
             "\nPART is one of: {}.\n"
             "Ranks fill the hosts' slots in order. With --map-by node they go to the hosts in turn.\n"
             "Under Slurm, PBS, LSF, Grid Engine or Flux the hosts are the allocation's, unless others are named.\n"
             "By default each rank is bound to an even share of the allowed CPUs, unless ranks outnumber them.\n"
             "Rank 0 reads standard input. The first rank to fail sets the exit code.\n",
             part_names());
}

}  // namespace starling::launcher
