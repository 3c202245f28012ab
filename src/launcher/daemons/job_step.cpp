#include "launcher/daemons/job_step.hpp"

#include <csignal>

#include "base/system_file.hpp"
#include "launcher/daemons/daemon_arguments.hpp"
#include "launcher/daemons/daemon_link.hpp"
#include "launcher/schedulers/slurm.hpp"

namespace starling::launcher {
namespace {

/// How long srun gets to exit after a failure, and again after it has been told to.
constexpr std::chrono::seconds srun_grace_period{1};

job::Starter make_srun_starter(const JobDescription& description, const job::KeyPair& key_pair) {
  const std::span nodes = std::span(description.nodes).subspan(1);
  job::Program program;
  program.command = srun_command(
      nodes,
      [&](int component) {
        std::vector<std::string> words{description.mpiexec, std::string(daemon_option), std::string(listen_word),
                                       std::to_string(component), key_pair.public_text()};
        if (!description.plan.interfaces.empty()) words.push_back(description.plan.interfaces);
        return words;
      },
      description.plan.tolerates_failures());
  job::Starter starter(program, job::InheritedState::of_this_process());
  for (std::string_view entry : description.context.environment) {
    if (const std::string_view name = base::take_field(entry, '='); is_withheld_from_srun(name)) {
      starter.unset_variable(name);
    }
  }
  starter.set_variable(external_launcher_variable, "1");
  return starter;
}

}  // namespace

JobStep::JobStep(const JobDescription& description)
    : invitations_(description.nodes.size()),
      srun_(make_srun_starter(description, key_pair_), HelperCommand::Pipes::output) {
  for (int host = 1; host < std::ssize(description.nodes); ++host) {
    awaited_[{description.nodes[host].index, description.nodes[host].name}] = host;
  }
}

bool JobStep::await_daemons(base::Clock::time_point deadline) {
  for (std::string text; !awaited_.empty();) {
    if (!srun_.read_output(text, deadline)) return false;
    const std::size_t whole_lines = text.rfind('\n') + 1;
    for (std::string_view rest(text.data(), whole_lines); !rest.empty();)
      read_announcement(base::take_field(rest, '\n'));
    text.erase(0, whole_lines);
  }
  return true;
}

/// Any other line is from a site's task prolog.
void JobStep::read_announcement(std::string_view line) {
  const std::size_t start = line.find(announcement_mark);
  if (start == std::string_view::npos) return;
  line.remove_prefix(start + announcement_mark.size());
  const int component = base::parse_number<int>(base::take_field(line, ' ')).value_or(-1);
  const auto host = awaited_.find({component, std::string(base::take_field(line, ' '))});
  const std::optional<job::Invitation> invitation = job::Invitation::parse(line);
  if (host == awaited_.end() || !invitation) return;
  invitations_[host->second] = {invitation->host, invitation->port,
                                key_pair_.secret_with(invitation->secret, job::ControlEnd::caller)};
  awaited_.erase(host);
}

std::string JobStep::abandon() {
  const std::size_t others = awaited_.size() - 1;
  const std::string hosts = awaited_.begin()->first.second + (others > 0 ? base::format(" and {} more", others) : "");
  const std::optional<std::string> ending = end_within(srun_grace_period) ? srun_.ending() : std::nullopt;
  return base::format("cannot start the job on host {}: {}{}", hosts,
                      ending.value_or("srun has not started it in time"), srun_.error_lines());
}

std::optional<std::string> JobStep::finish(bool job_succeeded) {
  if (!end_within(job_succeeded ? silence_limit : srun_grace_period) || !srun_.failed()) return std::nullopt;
  return srun_.ending().value_or("") + srun_.error_lines();
}

/// On SIGTERM, srun kills the step.
bool JobStep::end_within(std::chrono::seconds grace) {
  if (srun_.await_exit(base::Clock::now() + grace)) return true;
  srun_.send_signal(SIGTERM);
  srun_.await_exit(base::Clock::now() + srun_grace_period);
  return false;
}

}  // namespace starling::launcher
