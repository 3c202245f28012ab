#include "launcher/options/option_table.hpp"

#include <array>
#include <filesystem>

#include "base/system_file.hpp"
#include "job/command_settings.hpp"
#include "job/network_interfaces.hpp"
#include "job/protocol.hpp"
#include "launcher/options/launch_variables.hpp"
#include "launcher/options/output_options.hpp"
#include "launcher/options/policy_options.hpp"
#include "launcher/options/text_file.hpp"
#include "launcher/options/variable_options.hpp"

namespace starling::launcher {
namespace {

void set_hostfile(Arguments& arguments, LaunchRequest& request) {
  if (!request.application.hosts.empty() || !request.application.hostfile.empty()) {
    fail(ErrorClass::arg, "{} cannot be combined with another list of hosts", arguments.option());
  }
  request.application.hostfile = arguments.name();
}

void set_error_handler(Arguments& arguments, LaunchRequest& request) {
  const std::string name = lower_case(arguments.value());
  if (std::ranges::count(job::error_handler_names, name) == 0) {
    fail(ErrorClass::arg, "{} needs mpi_errors_are_fatal, mpi_errors_abort or mpi_errors_return, not \"{}\"",
         arguments.option(), name);
  }
  request.application.program.variables.push_back({job::error_handler_variable, name});
}

void set_config_file(Arguments& arguments, LaunchRequest& request) {
  if (!request.config_file.empty()) fail(ErrorClass::arg, "{} may be given only once", arguments.option());
  request.config_file = arguments.name();
}

void set_input_rank(Arguments& arguments, LaunchRequest& request) {
  const std::string text = lower_case(arguments.value());
  request.plan().input_rank = base::parse_number<int>(text);
  if (text == "none" || request.plan().input_rank >= 0) return;
  fail(ErrorClass::arg, "{} needs one rank or none, not {}. To give a file to every rank, run sh -c 'PROGRAM <FILE'",
       arguments.option(), in_quotes(text));
}

void set_universe_size(Arguments& arguments, LaunchRequest& request) {
  const std::string text = lower_case(arguments.value());
  request.set_variable(job::universe_variable,
                       text == "infinite" ? "" : std::to_string(read_count(text, arguments.option())));
}

void set_check(Arguments& arguments, LaunchRequest& request) {
  const std::optional<std::string_view> mode = arguments.attached_value();
  if (mode && mode != "fatal") {
    fail(ErrorClass::arg, "{} takes no value but \"fatal\", not \"{}\"", arguments.option(), *mode);
  }
  request.set_variable(job::check_variable, mode.value_or("1"));
}

/// The path is made absolute, because the ranks may run in another folder.
std::string absolute_path(Arguments& arguments) { return std::filesystem::absolute(arguments.name()); }

constexpr auto application_options = std::to_array<Option>({
    {"-n, -np, -c", "COUNT", "Start this many ranks (default: one for each slot, or 1)",
     [](Arguments& arguments, LaunchRequest& request) {
       request.application.ranks = arguments.count();
       request.application.counted = true;
     }},
    {"-wdir, -wd", "FOLDER", "Run in this folder",
     [](Arguments& arguments, LaunchRequest& request) { request.application.program.directory = arguments.value(); }},
    {"-path", "FOLDER[:FOLDER...]", "Look for the program there before PATH",
     [](Arguments& arguments, LaunchRequest& request) { request.application.program.search_path = arguments.value(); }},
    {"-env", "NAME=VALUE | NAME VALUE", "Set an environment variable",
     [](Arguments& arguments, LaunchRequest& request) {
       request.application.program.variables.push_back(arguments.variable());
     }},
    {"-envlist", "NAME[,NAME...]", "Inherit only these variables, and the basic ones such as PATH",
     [](Arguments& arguments, LaunchRequest& request) {
       inherit_only(arguments.value(), request.application.inheritance);
     }},
    {"-envnone", "", "Inherit only the basic ones",
     [](Arguments&, LaunchRequest& request) { request.application.inheritance.only.emplace(); }},
    {"-envexcl", "NAME[,NAME...]", "Do not inherit these variables",
     [](Arguments& arguments, LaunchRequest& request) {
       add_names(arguments.value(), request.application.inheritance.except);
     }},
    {"-initial-errhandler", "NAME", "Begin with mpi_errors_are_fatal, mpi_errors_abort or mpi_errors_return",
     set_error_handler},
    {"-memory-alloc-kinds", "KIND[,KIND...]", "Ask for these kinds of memory",
     [](Arguments& arguments, LaunchRequest& request) {
       request.application.program.variables.push_back({job::memory_kinds_variable, std::string(arguments.value())});
     }},
    {"-appnum", "NUMBER", "Set MPI_APPNUM (default: the program's place, from 0)",
     [](Arguments& arguments, LaunchRequest& request) { request.application.number = arguments.number(); }},
});

constexpr auto host_options = std::to_array<Option>({
    {"-host, -H, -hosts", "HOST[:SLOTS],...", "Run on these hosts",
     [](Arguments& arguments, LaunchRequest& request) {
       add_hosts(parse_host_option(arguments.value(), arguments.option()), arguments.option(), request.application);
     }},
    {"--hostfile, -f, -machinefile", "FILE", "Run on the hosts in this file, one to a line", set_hostfile},
});

constexpr auto placement_options = std::to_array<Option>({
    {"-ppn, -N, -npernode, -perhost", "COUNT", "Give every host this many slots",
     [](Arguments& arguments, LaunchRequest& request) { request.plan().ranks_per_host = arguments.count(); }},
    {"--map-by", "[ppr:N:]PART[:PE=N]", "Deal ranks to these parts in turn, N (ppr) to each, with N (PE) cores each",
     [](Arguments& arguments, LaunchRequest& request) { read_mapping(arguments.value(), request); }},
    {"--rank-by", "ORDER", "Number the ranks by slot, node, fill, span or a PART",
     [](Arguments& arguments, LaunchRequest& request) { read_ranking(arguments.value(), request); }},
    {"--bind-to", "PART[:N] | none", "Bind each rank to N such parts (default: 1), to nothing, or as user:0+1,2+3 says",
     [](Arguments& arguments, LaunchRequest& request) { read_binding(arguments.value(), request); }},
    {"--cpu-set, --cpu-list", "CORES", "Use only these cores of each host, as in 0-3,8",
     [](Arguments& arguments, LaunchRequest& request) {
       request.policy().cpu_set =
           arguments.parsed([](std::string_view text) { return parse_cpu_list(text, CpuNumbering::logical); });
     }},
    {"--rankfile, -rf", "FILE", "Place each rank as a line of this file says: rank 0=HOST slot=CORES",
     [](Arguments& arguments, LaunchRequest& request) { request.plan().rankfile = arguments.name(); }},
    {"--display-map, -print-rank-map", "", "Print the ranks of each host",
     [](Arguments&, LaunchRequest& request) { request.plan().displays.map = true; }},
    {"--report-bindings", "", "Print the CPUs of each rank",
     [](Arguments&, LaunchRequest& request) { request.plan().displays.bindings = true; }},
    {"--do-not-launch", "", "Print the ranks of each host, and start nothing",
     [](Arguments&, LaunchRequest& request) { request.line.action = CommandLine::Action::map; }},
});

constexpr auto stream_options = std::to_array<Option>({
    {"--stdin, -s", "RANK | none", "Give standard input to this rank (default: 0)", set_input_rank},
    {"--tag-output, -l, -prepend-rank", "", "Begin each line of output with [RANK]",
     [](Arguments&, LaunchRequest& request) { request.plan().output.prefix = rank_tag; }},
    {"-prepend-pattern", "PATTERN", "Begin each line with this",
     [](Arguments& arguments, LaunchRequest& request) { request.plan().output.prefix = arguments.value(); }},
    {"--timestamp-output", "", "Begin each line with the date and time",
     [](Arguments&, LaunchRequest& request) { request.plan().output.time_stamps = true; }},
    {"--merge-stderr-to-stdout", "", "Treat the ranks' standard error as their standard output",
     [](Arguments&, LaunchRequest& request) { request.plan().output.merges_errors = true; }},
    {"-outfile-pattern", "PATTERN", "Send each rank's standard output to the file of this name",
     [](Arguments& arguments, LaunchRequest& request) { request.plan().output.files[0] = arguments.name(); }},
    {"-errfile-pattern", "PATTERN", "The same for standard error",
     [](Arguments& arguments, LaunchRequest& request) { request.plan().output.files[1] = arguments.name(); }},
    {"--output-filename", "FOLDER[:nocopy]", "Copy each rank's output to FOLDER/1/rank.N/stdout and stderr",
     [](Arguments& arguments, LaunchRequest& request) {
       read_output_folder(arguments.value(), request.plan().output);
     }},
    {"-print-all-exitcodes", "", "Print every rank's exit code at the end",
     [](Arguments&, LaunchRequest& request) { request.plan().displays.exit_codes = true; }},
});

// The variables pass these on to the jobs that ranks spawn.
constexpr auto network_options = std::to_array<Option>({
    {"-iface", "NAME[,NAME...]", "Use these interfaces or subnets, or after a ^ all others",
     [](Arguments& arguments, LaunchRequest& request) {
       request.set_variable(job::interface_setting.name, arguments.name());
     }},
    {"-launcher, -bootstrap", "NAME", "Reach other hosts by ssh, rsh or a scheduler, or with fork run them all here",
     [](Arguments& arguments, LaunchRequest& request) {
       request.set_variable("HYDRA_LAUNCHER", read_launcher(arguments.value(), arguments.option()));
     }},
    {"--launcher-exec, -bootstrap-exec", "COMMAND", "Reach other hosts with this command, not ssh or the scheduler's",
     [](Arguments& arguments, LaunchRequest& request) {
       request.set_variable(job::remote_shell_setting.name, arguments.name());
     }},
    {"--fan-out", "COUNT", "Let each host start this many others (default: 32)",
     [](Arguments& arguments, LaunchRequest& request) { request.plan().fan_out = arguments.count(); }},
});

constexpr auto environment_options = std::to_array<Option>({
    {"-genv", "NAME=VALUE | NAME VALUE", "Set an environment variable for every program",
     [](Arguments& arguments, LaunchRequest& request) { request.variables.push_back(arguments.variable()); }},
    {"-x", "NAME[=VALUE]", "The same, but after a \":\" only for that program. A NAME alone is inherited",
     [](Arguments& arguments, LaunchRequest& request) { export_variable(arguments.value(), request); }},
    {"-genvlist", "NAME[,NAME...]", "The same as -envlist, for every program",
     [](Arguments& arguments, LaunchRequest& request) { inherit_only(arguments.value(), request.inheritance); }},
    {"-genvnone", "", "The same as -envnone, for every program",
     [](Arguments&, LaunchRequest& request) { request.inheritance.only.emplace(); }},
    {"-genvexcl", "NAME[,NAME...]", "The same as -envexcl, for every program",
     [](Arguments& arguments, LaunchRequest& request) { add_names(arguments.value(), request.inheritance.except); }},
    {"--mca", "NAME VALUE", "Set the variable OMPI_MCA_NAME. Those that decide what a job does are heeded",
     [](Arguments& arguments, LaunchRequest& request) { set_mca_parameter("OMPI", arguments, request); }},
});

constexpr auto job_options = std::to_array<Option>({
    {"-configfile, --app", "FILE", "Read the programs from this file, each with its options on a line",
     set_config_file},
    {"-usize", "COUNT", "Set MPI_UNIVERSE_SIZE", set_universe_size},
    {"--no-redirect", "", "Let programs that were built for another MPI load that, and not Starling",
     [](Arguments&, LaunchRequest& request) { request.set_variable(job::redirect_setting.name, "0"); }},
    {"--check", "", "Look for mistakes in the program's use of MPI. With =fatal, the first one ends the job",
     set_check},
    {"--profile", "FILE", "Have rank 0 write a profile there, for `starling report`",
     [](Arguments& arguments, LaunchRequest& request) {
       request.set_variable(job::profile_variable, absolute_path(arguments));
     }},
    {"--trace", "FILE", "Write a timeline of the MPI calls there, for Perfetto",
     [](Arguments& arguments, LaunchRequest& request) {
       request.set_variable(job::trace_variable, absolute_path(arguments));
     }},
    {"--with-ft", "ulfm | mpi | no", "Let the job go on when ranks die (ulfm and mpi are the same)",
     [](Arguments& arguments, LaunchRequest& request) {
       request.set_variable(job::fault_tolerance_setting.name, arguments.value());
     }},
    {"-disable-auto-cleanup", "", "The same, but report no death, and exit with the first one's code",
     [](Arguments&, LaunchRequest& request) { request.set_variable(job::fault_tolerance_setting.name, "mpich"); }},
    {"--timeout", "SECONDS", "Say what the ranks are doing after this long, and end the job with code 124 (0: never)",
     [](Arguments& arguments, LaunchRequest& request) {
       read_timeout(arguments.value(), arguments.option(), request);
     }},
    {"--kill-after", "SECONDS", "Give ranks this long to end after a signal (default: 1)",
     [](Arguments& arguments, LaunchRequest& request) {
       request.plan().kill_after = read_seconds(arguments.value(), arguments.option());
     }},
    {"-v, --verbose", "", "Have rank 0 say what it uses, and which of the other MPIs' variables are ignored",
     [](Arguments&, LaunchRequest& request) { request.set_variable(job::verbose_variable, "1"); }},
    {"-h, --help", "", "Print this",
     [](Arguments&, LaunchRequest& request) { request.line.action = CommandLine::Action::help; }},
    {"-V, --version", "", "Print the version",
     [](Arguments&, LaunchRequest& request) { request.line.action = CommandLine::Action::version; }},
});

constexpr auto spawn_options = std::to_array<Option>({
    {"--spawned", "PID", "Let the job meet its parent, and use the CPUs of this process (0: mpiexec's own)",
     [](Arguments& arguments, LaunchRequest& request) {
       request.plan().spawned = true;
       request.plan().affinity_source = arguments.number();
     }},
    {"--words", "COUNT", "Take this many words as the next program and its arguments, whatever they are",
     [](Arguments& arguments, LaunchRequest& request) { request.literal_words = arguments.count(); }},
});

struct OptionGroup {
  std::string_view title;
  std::span<const Option> options;
};

constexpr auto option_groups = std::to_array<OptionGroup>({
    {"For the program that follows", application_options},
    {"For the programs that follow, until the next such option", host_options},
    {"For the whole job", job_options},
    {"Variables", environment_options},
    {"Placement", placement_options},
    {"Input and output", stream_options},
    {"Other hosts", network_options},
    {"Given by MPI_Comm_spawn", spawn_options},
});

std::string_view without_dashes(std::string_view spelling) {
  return spelling.substr(spelling.starts_with("--") ? 2 : 1);
}

/// Returns null if no row has the spelling.
template <typename Row>
const Row* find_row(std::span<const Row> rows, std::string_view spelling) {
  for (const Row& row : rows) {
    for (std::string_view rest = row.spellings; !rest.empty(); base::take_field(rest, ' ')) {
      if (without_dashes(base::take_field(rest, ',')) == without_dashes(spelling)) return &row;
    }
  }
  return nullptr;
}

const Option* option_in_help(std::string_view spelling) {
  for (const OptionGroup& group : option_groups) {
    if (const Option* option = find_row(group.options, spelling)) return option;
  }
  return nullptr;
}

const Option* option_spelt(std::string_view spelling) {
  if (const Option* option = option_in_help(spelling)) return option;
  for (const std::span<const Option> options : foreign_options()) {
    if (const Option* option = find_row(options, spelling)) return option;
  }
  const Synonym* synonym = find_row(foreign_synonyms(), spelling);
  return synonym ? option_spelt(synonym->option) : nullptr;
}

}  // namespace

bool is_never_a_value(std::string_view spelling) {
  constexpr std::array common_flags{"v", "verbose", "s"};
  return option_in_help(spelling) && std::ranges::count(common_flags, without_dashes(spelling)) == 0;
}

const Option& find_option(std::string_view spelling) {
  if (const Option* option = option_spelt(spelling)) return *option;
  const Refusal* refusal = find_row(refused_options(), spelling);
  if (refusal) fail(ErrorClass::arg, "{} is not supported. {}", spelling, refusal->advice);
  fail(ErrorClass::arg, "unknown option {}", spelling);
}

std::string help_text() {
  std::string text =
      "Usage: mpiexec [OPTION...] PROGRAM [ARGUMENT...] [: [OPTION...] PROGRAM [ARGUMENT...]]...\n"
      "Run an MPI job, on this host or on others. Every option may be spelt with one dash or two.\n";
  for (const OptionGroup& group : option_groups) {
    text += base::format("\n{}:\n", group.title);
    for (const Option& option : group.options) {
      text += base::format("  {:<41} {}\n", base::format("{} {}", option.spellings, option.values), option.help);
    }
  }
  return text +
         base::format(
             "\nPART is one of: {}.\n"
             "In a PATTERN, %r is the rank, %h its host, and %t the seconds since the start.\n"
             "Ranks fill the hosts' slots in order. With --map-by node they go to the hosts in turn.\n"
             "Under Slurm, PBS, LSF, Grid Engine or Flux the hosts are the allocation's, unless others are named.\n"
             "By default each rank is bound to an even share of the allowed CPUs, unless ranks outnumber them.\n"
             "The first rank to fail sets the exit code.\n"
             "The other options of Open MPI, MPICH and Intel MPI are followed, or refused with what to use instead.\n",
             part_names);
}

void add_hosts(const HostList& hosts, std::string_view option, Application& application) {
  if (!application.hostfile.empty()) fail(ErrorClass::arg, "{} cannot be combined with a hostfile", option);
  application.hosts.insert(application.hosts.end(), hosts.begin(), hosts.end());
}

void set_mca_parameter(std::string_view prefix, Arguments& arguments, LaunchRequest& request) {
  const job::Variable parameter = arguments.variable();
  request.set_variable(base::format("{}_MCA_{}", prefix, parameter.name), parameter.value);
}

}  // namespace starling::launcher
