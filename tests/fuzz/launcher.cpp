// What mpiexec reads: hostfiles, lists of hosts, its command line, and the messages of its daemons.
#include "base/system_file.hpp"
#include "harness.hpp"
#include "launcher/assignment.hpp"
#include "launcher/command_line.hpp"
#include "launcher/inquest.hpp"
#include "launcher/verdict.hpp"

namespace starling::fuzz {
namespace {

using launcher::Message;

/// Larger jobs only take longer.
constexpr int most_ranks_to_place = 2000;

void require_harmless(std::string_view host) {
  constexpr std::string_view plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-_:%@";
  require(!host.empty() && !host.starts_with('-') && host.find("@-") == std::string_view::npos);
  require(host.find_first_not_of(plain) == std::string_view::npos);
}

bool check_hosts(const launcher::HostList& list) {
  require(!list.empty());
  for (const launcher::Slots& slots : list) {
    require_harmless(slots.host);
    require(slots.count > 0 && slots.count <= slots.most.value_or(launcher::Plan::max_ranks));
  }
  return true;
}

bool run_hostfile(std::string_view text) { return check_hosts(launcher::parse_hostfile(text, "hosts")); }

Seeds hostfile_seeds() {
  return {"a\nb:4 # four\r\nme@c.example slots = 2 max-slots=8\n",
          "\xef\xbb\xbf[::1]:2\nfe80::1%eth0 cpu=3 user=me\nd 0\ne : 5"};
}

/// The first character says whether it is -host's value, or Slurm's nodes or counts.
bool run_host_list(std::string_view bytes) {
  Input input(bytes);
  const char kind = input.take<char>();
  if (kind == 'h') return check_hosts(launcher::parse_host_option(input.rest(), "-host"));
  if (kind == 'n') {
    const std::vector<std::string> names = launcher::expand_slurm_nodes(input.rest());
    require(names.size() <= launcher::max_hosts);
    std::ranges::for_each(names, require_harmless);
  } else {
    const std::vector<int> counts = launcher::expand_slurm_counts(input.rest());
    require(counts.size() <= launcher::max_hosts && std::ranges::all_of(counts, [](int count) { return count >= 0; }));
  }
  return true;
}

Seeds host_list_seeds() { return {"ha,b:4, me@[::1]:2", "nn[01-03,7],gpu,r[1-2]x[8-10]", "c2(x3),1"}; }

Seeds host_list_traps() { return {std::string("h[::1") + '\0' + ";ls]"}; }

/// The words are lines.
launcher::CommandLine parse_lines(std::string_view text) {
  std::vector<std::string_view> words;
  while (!text.empty()) words.push_back(base::take_field(text, '\n'));
  return launcher::parse_command_line(words);
}

launcher::Assignment assignment_for(launcher::Plan plan) {
  launcher::Layout layout = launcher::lay_out(plan, {"here"}, {});
  return {std::move(plan), std::move(layout), 1, {{}, {}}};
}

/// Whatever mpiexec accepts, its daemons do too.
bool run_command_line(std::string_view text) {
  if (text.find('\0') != std::string_view::npos) return false;
  launcher::CommandLine line = parse_lines(text);
  if (line.request != launcher::CommandLine::Request::launch) return true;
  std::int64_t slots = std::max(line.plan.ranks_per_host.value_or(1), line.plan.policy.ranks_in_a_row.value_or(1));
  for (launcher::Application& application : line.plan.applications) {
    application.hostfile.clear();
    for (const launcher::Slots& host : application.hosts) slots += host.count;
  }
  if (slots + line.plan.size() > most_ranks_to_place) return true;
  const std::string bytes = launcher::encode(assignment_for(line.plan));
  try {
    require(launcher::encode(launcher::decode_assignment(bytes)) == bytes);
  } catch (const base::Error&) {
    require(false);
  }
  return true;
}

Seeds command_line_seeds() {
  return {
      "-n\n4\n-host\na:2,b\n--map-by\nnode\n-env\nA=1\n./x\nin\n:\n-np=2\n-wdir\n/w\n-appnum\n3\n-genv\nB\n2\ny",
      "--map-by\nppr:2:socket:PE=2:oversubscribe\n--bind-to=core\n-c\n6\n--timeout\n1.5\n--kill-after\n0\n-l\n--\n-x",
      "-ppn\n2\n-H\na,b,here\n--launcher-exec\nssh -x\n--fan-out\n2\n--mca\nk\nv\n-x\nC=3\n-usize\n9\n--check\nz",
      "--spawned\n0\n-f\nhosts\n-initial-errhandler\nMPI_ERRORS_RETURN\n--profile\np\n-path\n/b\n--words\n2\nz\n:",
      "--help"};
}

/// Passes on a message about a rank, as mpiexec does.
void tell(const Message& message, launcher::Verdict& verdict, launcher::Inquest& inquest) {
  const int rank = message.subject;
  if (message.kind == Message::Kind::initialized) {
    verdict.initialized(rank, message.value);
    inquest.initialized(rank, message.detail);
  } else if (message.kind == Message::Kind::standing) {
    Input input(message.bytes);
    const auto standing = input.take<job::Standing>();
    inquest.heard(rank, standing, input.rest());
  } else if (message.kind == Message::Kind::exited) {
    verdict.exited(rank, message.value);
    inquest.exited(rank);
  }
  if (message.kind == Message::Kind::aborted) verdict.aborted(rank, message.value, message.bytes);
  if (message.kind == Message::Kind::finalized) verdict.finalized(rank);
  if (message.kind == Message::Kind::left) verdict.left(rank);
  if (message.kind == Message::Kind::stopped) inquest.stopped(rank);
}

const launcher::Assignment& four_ranks() {
  static const launcher::Assignment assignment = assignment_for(parse_lines("-host\nhere:2,a,b\nx").plan);
  return assignment;
}

bool run_daemon_messages(std::string_view stream) {
  launcher::Verdict verdict(four_ranks().plan.size(), four_ranks().layout);
  launcher::Inquest inquest(four_ranks().plan.size(), four_ranks().layout);
  for (std::string_view before = stream; const std::optional<Message> message = launcher::take_frame(stream);
       before = stream) {
    std::string again;
    launcher::put_frame(again, *message);
    require(again == before.substr(0, before.size() - stream.size()));
    launcher::check_against(four_ranks(), *message);
    tell(*message, verdict, inquest);
  }
  require(inquest.status().starts_with("  rank"));
  require(verdict.outcome().exit_code >= 0 && verdict.outcome().exit_code <= 255);
  return stream.empty();
}

Seeds daemon_message_seeds() {
  using Kind = Message::Kind;
  Seeds seeds(2);
  for (const std::uint32_t question : {0, 1}) {
    for (int rank = 0; rank < 4; ++rank) {
      const job::Standing standing{.question = question, .state = job::Standing::State::blocked};
      const std::string account = base::format("in MPI_Recv, for rank \1{}\1\n\2tag 3\2", (rank + 1) % 4);
      launcher::put_frame(seeds[0], {Kind::standing, rank, 0, 0, bytes_of(standing) + account});
    }
  }
  for (const Message& message : std::vector<Message>{{Kind::assignment, 1, 3},
                                                     {Kind::start, 1, 4, 2},
                                                     {Kind::initialized, 3, 1, 99},
                                                     {Kind::output, 3, 1, 0, "text\n"},
                                                     {Kind::card, 2, 1, 0, "card"},
                                                     {Kind::left, 3},
                                                     {Kind::exited, 3, 11},
                                                     {Kind::aborted, 2, 7, 0, "why"}}) {
    launcher::put_frame(seeds[1], message);
  }
  return seeds;
}

bool run_assignment(std::string_view bytes) {
  const launcher::Assignment assignment = launcher::decode_assignment(bytes);
  const job::HostMap hosts(assignment.layout.runs);
  for (const int rank : {0, assignment.plan.size() - 1}) {
    require(!assignment.plan.applications.at(assignment.plan.application_of(rank)).program.command.empty());
    require(std::cmp_less(hosts.host_of(job::Process{rank}), assignment.layout.hosts.size()));
  }
  const std::string again = launcher::encode(assignment);
  require(launcher::encode(launcher::decode_assignment(again)) == again);
  return true;
}

Seeds assignment_seeds() {
  Seeds seeds = command_line_seeds();
  seeds.resize(3);
  for (std::string& seed : seeds) seed = launcher::encode(assignment_for(parse_lines(seed).plan));
  return seeds;
}

const Registration hostfile_harness({"hostfile", run_hostfile, hostfile_seeds});
const Registration host_list_harness({"host_list", run_host_list, host_list_seeds, host_list_traps});
const Registration command_line_harness({"command_line", run_command_line, command_line_seeds});
const Registration daemon_harness({"daemon_messages", run_daemon_messages, daemon_message_seeds});
const Registration assignment_harness({"assignment", run_assignment, assignment_seeds});

}  // namespace
}  // namespace starling::fuzz
