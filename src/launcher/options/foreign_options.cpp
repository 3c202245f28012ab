// The rest of the options in the manuals of Open MPI 4 and 5, MPICH's Hydra and Intel MPI. Each does what it does
// there, or is accepted because it would change nothing here, or is refused with what to use instead.
#include <array>

#include "job/command_settings.hpp"
#include "job/protocol.hpp"
#include "launcher/options/intel_pinning.hpp"
#include "launcher/options/option_table.hpp"
#include "launcher/options/output_options.hpp"
#include "launcher/options/policy_options.hpp"
#include "launcher/options/text_file.hpp"
#include "launcher/options/variable_options.hpp"

namespace starling::launcher {
namespace {

void accept_flag(Arguments&, LaunchRequest&) {}
void accept_value(Arguments& arguments, LaunchRequest&) { arguments.value(); }

/// Accepts only the values that ask for what is so anyway.
void accept_only(std::initializer_list<std::string_view> values, std::string_view advice, Arguments& arguments) {
  const std::string value = lower_case(arguments.value());
  if (std::ranges::count(values, value) == 0) {
    fail(ErrorClass::arg, "{} {} is not supported. {}", arguments.option(), in_quotes(value), advice);
  }
}

constexpr auto synonym_table = std::to_array<Synonym>({
    {"-machine", "--hostfile"},
    {"-grr", "-ppn"},
    {"--set-env", "-x"},
    {"--gmca", "--mca"},
    {"-check_mpi", "--check"},
    {"--output-directory", "--output-filename"},
    {"-prepend-timestamp", "--timestamp-output"},
    {"--display-devel-map, --display-diffable-map, --display-allocation, --display-devel-allocation", "--display-map"},
    {"--output-proctable", "--report-bindings"},
    {"-info", "--version"},
});

constexpr auto foreign_host_options = std::to_array<Option>({
    {"--default-hostfile", "FILE", "",
     [](Arguments& arguments, LaunchRequest& request) { request.plan().default_hostfile = arguments.name(); }},
    {"-hosts-group", "HOSTS", "",
     [](Arguments& arguments, LaunchRequest& request) {
       for (std::string& host : arguments.parsed(expand_slurm_nodes)) {
         add_hosts({{.host = std::move(host), .counted = false}}, arguments.option(), request.application);
       }
     }},
    {"--pernode", "", "", [](Arguments&, LaunchRequest& request) { request.plan().ranks_per_host = 1; }},
    {"-rr", "", "",
     [](Arguments&, LaunchRequest& request) {
       request.plan().ranks_per_host = 1;
       read_mapping("node", request);
     }},
    {"-branch-count, -tree-width", "COUNT", "",
     [](Arguments& arguments, LaunchRequest& request) {
       const int count = arguments.number();
       request.plan().fan_out = count == 0 ? max_hosts : count;
     }},
    {"-bootstrap-exec-args", "ARGUMENTS", "",
     [](Arguments& arguments, LaunchRequest& request) {
       request.set_variable("HYDRA_LAUNCHER_EXTRA_ARGS", arguments.second_value());
     }},
});

constexpr auto foreign_placement_options = std::to_array<Option>({
    {"--npersocket", "COUNT", "",
     [](Arguments& arguments, LaunchRequest& request) {
       read_mapping(base::format("ppr:{}:socket", arguments.count()), request);
       if (!request.policy().bind_to) read_binding("socket", request);
     }},
    {"--ppr", "N:PART", "",
     [](Arguments& arguments, LaunchRequest& request) {
       read_mapping(base::format("ppr:{}", arguments.value()), request);
     }},
    {"--bycore", "", "", [](Arguments&, LaunchRequest& request) { read_mapping("core", request); }},
    {"--byslot", "", "", [](Arguments&, LaunchRequest& request) { read_mapping("slot", request); }},
    {"--bynode", "", "", [](Arguments&, LaunchRequest& request) { read_mapping("node", request); }},
    {"--nolocal, -skip-launch-node", "", "",
     [](Arguments&, LaunchRequest& request) { read_mapping(":nolocal", request); }},
    {"--oversubscribe", "", "", [](Arguments&, LaunchRequest& request) { read_mapping(":oversubscribe", request); }},
    {"--nooversubscribe", "", "",
     [](Arguments&, LaunchRequest& request) { read_mapping(":nooversubscribe", request); }},
    {"--use-hwthread-cpus", "", "", [](Arguments&, LaunchRequest& request) { read_mapping(":hwtcpus", request); }},
    {"--cpus-per-proc, --cpus-per-rank", "COUNT", "",
     [](Arguments& arguments, LaunchRequest& request) { request.cores_per_rank = arguments.count(); }},
    {"--bind-to-core", "", "", [](Arguments&, LaunchRequest& request) { read_binding("core", request); }},
    {"--bind-to-socket", "", "", [](Arguments&, LaunchRequest& request) { read_binding("socket", request); }},
    {"-cpu-bind", "COUNT | list:CPUS[:CPUS...]", "",
     [](Arguments& arguments, LaunchRequest& request) {
       arguments.parsed([&](std::string_view text) { read_cpu_bind(text, request.policy()); });
     }},
});

constexpr auto foreign_environment_options = std::to_array<Option>({
    {"-gwdir", "FOLDER", "",
     [](Arguments& arguments, LaunchRequest& request) { request.directory = arguments.value(); }},
    {"-gpath", "FOLDER[:FOLDER...]", "",
     [](Arguments& arguments, LaunchRequest& request) { request.search_path = arguments.value(); }},
    {"-genvall", "", "", [](Arguments&, LaunchRequest& request) { request.inheritance.only.reset(); }},
    {"-envall", "", "", [](Arguments&, LaunchRequest& request) { inherit_only("*", request.application.inheritance); }},
    {"--unset-env", "NAME", "",
     [](Arguments& arguments, LaunchRequest& request) { withhold_variable(arguments.name(), request); }},
    {"--prepend-env", "NAME[SEPARATOR] VALUE", "",
     [](Arguments& arguments, LaunchRequest& request) { extend_variable(arguments, VariableEnd::front, request); }},
    {"--append-env", "NAME[SEPARATOR] VALUE", "",
     [](Arguments& arguments, LaunchRequest& request) { extend_variable(arguments, VariableEnd::back, request); }},
    {"--prtemca", "NAME VALUE", "",
     [](Arguments& arguments, LaunchRequest& request) { set_mca_parameter("PRTE", arguments, request); }},
    {"--pmixmca, --gpmixmca", "NAME VALUE", "",
     [](Arguments& arguments, LaunchRequest& request) { set_mca_parameter("PMIX", arguments, request); }},
    {"--enable-recovery", "", "",
     [](Arguments&, LaunchRequest& request) { request.set_variable(job::fault_tolerance_setting.name, "ulfm"); }},
    {"--disable-recovery", "", "",
     [](Arguments&, LaunchRequest& request) { request.set_variable(job::fault_tolerance_setting.name, "no"); }},
});

constexpr auto foreign_output_options = std::to_array<Option>({
    {"--output", "DIRECTIVE[,DIRECTIVE...]", "",
     [](Arguments& arguments, LaunchRequest& request) {
       read_output_directives(arguments.value(), request.plan().output);
     }},
    {"--display", "DIRECTIVE[,DIRECTIVE...]", "",
     [](Arguments& arguments, LaunchRequest& request) { read_displays(arguments.value(), request.plan().displays); }},
    {"-prot", "", "",
     [](Arguments&, LaunchRequest& request) {
       request.plan().displays.bindings = true;
       request.set_variable(job::verbose_variable, "1");
     }},
});

constexpr auto inert_options = std::to_array<Option>({
    // These ask for what is so anyway.
    {"--allow-run-as-root, -q, --quiet, -ordered-output, -disable-x, -noconf, --noprefix, --no-app-prefix, --novm, "
     "--do-not-resolve, --hetero-nodes, --get-stack-traces, --report-state-on-timeout, --leave-session-attached, "
     "--no-ready-msg",
     "", "", accept_flag},
    // These tune or trace machinery that Starling does not have.
    {"-d, --debug-devel, --debug-daemons, --debug-daemons-file, --show-progress, --use-regexp, --fwd-mpirun-port, "
     "--enable-instant-on-support, -pmi-port, -pmi-aggregate, -pmi-noaggregate, -disable-hostname-propagation",
     "", "", accept_flag},
    {"--prefix, --pmix-prefix, --app-pmix-prefix, --tmpdir, --personality, --gpu-support, --ompi-server, -nameserver, "
     "-localhost, -demux, -topolib, -pmi-connect",
     "VALUE", "", accept_value},
    {"-rmk", "NAME", "",
     [](Arguments& arguments, LaunchRequest&) {
       accept_only({"slurm", "lsf", "sge", "pbs"}, "Name the hosts with -host or --hostfile", arguments);
     }},
    {"-membind", "POLICY", "",
     [](Arguments& arguments, LaunchRequest&) {
       accept_only({"none", "firsttouch"}, "Put numactl before the program", arguments);
     }},
    {"-gpus-per-proc", "COUNT", "",
     [](Arguments& arguments, LaunchRequest&) {
       accept_only({"auto"}, "Set CUDA_VISIBLE_DEVICES from MPI_LOCALRANKID in a wrapper script", arguments);
     }},
});

constexpr auto foreign_option_tables =
    std::to_array<std::span<const Option>>({foreign_host_options, foreign_placement_options,
                                            foreign_environment_options, foreign_output_options, inert_options});

constexpr auto refusal_table = std::to_array<Refusal>({
    {"-rankmap, -cf, --cartofile", "Use --rankfile"},
    {"-binding", "Use --bind-to, or I_MPI_PIN_DOMAIN"},
    {"-order-nodes, --add-host, --add-hostfile, --max-vm-size, -arch, -hostos",
     "Name the hosts, in the order to fill them, with -host or --hostfile"},
    {"-soft", "Give the number of ranks with -n"},
    {"-file", "Use -configfile"},
    {"--tune, --am", "Give Open MPI's parameters with --mca and -x. Intel MPI's tuning files do not apply"},
    {"--runtime-options, --rtos", "Use --timeout, --with-ft or --do-not-launch"},
    {"--spawn-timeout", "Use --timeout"},
    {"--continuous, --max-restarts", "With --with-ft ulfm, the survivors can spawn replacements"},
    {"--report-child-jobs-separately", "Have the parents call MPI_Comm_disconnect"},
    {"--forward-signals", "Use SIGUSR1 and SIGUSR2, which are always forwarded"},
    {"--preload-binary, --preload-files, -hybrid-hosts", "Put the files at the same paths on every host"},
    {"--set-cwd-to-session-dir", "Use -wdir"},
    {"-umask", "Run umask before mpiexec"},
    {"--set-sid", "Run mpiexec under setsid"},
    {"--index-argv-by-rank", "Read STARLING_RANK"},
    {"--pset", "Give the program an -appnum, and split by MPI_APPNUM"},
    {"--launch-agent", "Use --launcher-exec"},
    {"-enable-x", "Use --launcher-exec 'ssh -X'"},
    {"--xml, --xml-file", "Use --tag-output or --output-filename"},
    {"-silent-abort", "Redirect mpiexec's standard error, and use -errfile-pattern for that of the ranks"},
    {"--display-topo", "Use --report-bindings, and lstopo"},
    {"--report-pid", "Use the shell's $!"},
    {"--xterm, --debug, --debugger, --tv, -gdb, -gdba, -gdb-args, --stop-on-exec, --stop-in-init, --stop-in-app",
     "Put the debugger before the program, as in `mpiexec -n 2 xterm -e gdb PROGRAM`, or use `starling status`"},
    {"-gtool, -gtoolfile", "Put the tool before the program, as in `mpiexec -n 1 TOOL PROGRAM : -n 3 PROGRAM`"},
    {"-aps, -mps", "Use --profile FILE"},
    {"-trace-pt2pt, -trace-collectives, -trace-imbalance", "Use --trace FILE"},
    {"--dvm, --hnp, --terminate, --system-server, --singleton, --keepalive, --report-uri, --report-events",
     "There is no server that outlasts a job, so run mpiexec for each job, and ask `starling status` about it"},
});

}  // namespace

std::span<const Synonym> foreign_synonyms() { return synonym_table; }
std::span<const std::span<const Option>> foreign_options() { return foreign_option_tables; }
std::span<const Refusal> refused_options() { return refusal_table; }

}  // namespace starling::launcher
