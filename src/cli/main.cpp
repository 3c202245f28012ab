// The `starling` command. Each of its subcommands has a file of its own.

#include <CLI/CLI.hpp>

#include <cstdio>

#include "base/error.hpp"
#include "base/text.hpp"
#include "cli/doctor/command.hpp"
#include "cli/env.hpp"
#include "cli/info.hpp"
#include "cli/report/command.hpp"
#include "cli/status.hpp"

int main(int argc, char** argv) try {
  using namespace starling;
  CLI::App program("Tools for those who run programs on Starling.", "starling");
  program.set_version_flag("-V,--version", base::format("starling (Starling) {}", base::version()));
  program.require_subcommand(1);

  bool good = true;
  bool markdown = false;
  CLI::App* info =
      program.add_subcommand("info", "Show the version, the ABIs, the transports, the GPUs and the settings");
  info->add_flag("--markdown", markdown, "Print the reference of the settings instead");
  info->callback([&] {
    if (markdown) {
      std::fputs(cli::settings_reference().c_str(), stdout);
    } else {
      good = cli::print_info();
    }
  });

  cli::doctor::Options checks;
  CLI::App* doctor = program.add_subcommand("doctor", "Check the hosts of a job, and the links between them");
  doctor->footer("Run it as you would an MPI program:\n  mpiexec -host a,b starling doctor\n  srun starling doctor");
  doctor->add_option("-o,--output", checks.output, "Also write everything to a file, for a bug report")
      ->option_text("FILE");
  doctor->add_option("--timeout", checks.timeout, "Give up on a host or a link after this long (default: 20)")
      ->check(CLI::Range(1, 86400))
      ->option_text("SECONDS");
  doctor->add_flag("--all-pairs", checks.all_pairs, "Test every pair of hosts, however many there are");
  CLI::Option* probe = doctor->add_flag("--probe")->group("");
  doctor->callback([&] {
    if (probe->count() > 0) cli::doctor::run_probe();
    good = cli::doctor::run(checks);
  });

  program.add_subcommand("env", "Print the shell commands that make programs built for other MPIs load Starling")
      ->footer(
          "mpiexec does this by itself. Under another launcher:\n  eval \"$(starling env)\"\n  srun --mpi=pmix lmp")
      ->callback([] { std::fputs(cli::redirecting_commands().c_str(), stdout); });

  std::optional<int> job;
  CLI::App* status = program.add_subcommand("status", "Show what each rank of your jobs is doing");
  status
      ->add_option("JOB", job,
                   "Only this job: the process id of its mpiexec, or under another launcher of its first rank here")
      ->type_name("");
  status->callback([&] { std::fputs(cli::status_of_jobs(job).c_str(), stdout); });

  cli::ReportOptions options;
  CLI::App* report = program.add_subcommand("report", "Summarise what mpiexec --profile or --trace wrote");
  report->add_option("FILE", options.file, "The profile or the trace")->type_name("");
  CLI::Option* csv = report->add_flag("--csv", options.csv, "Print who sent how much to whom, as CSV");
  CLI::Option* html = report->add_option("--html", options.after_html, "Write a page to OUT, or to FILE with .html");
  html->expected(0, 1)->option_text("[OUT]")->excludes(csv);
  report->callback([&] {
    options.html = html->count() > 0;
    cli::report(options);
  });

  CLI11_PARSE(program, argc, argv)
  base::checked(std::fflush(stdout), "write to standard output");
  return good ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "starling: %s\n", error.what());
  return 1;
}
