// What mpiexec reads: hostfiles, lists of hosts, allocations, its command line, and the messages of its daemons.
#include "base/system_file.hpp"
#include "harness.hpp"
#include "job/stream_cipher.hpp"
#include "job/supervision.hpp"
#include "launcher/daemons/job_description.hpp"
#include "launcher/diagnosis/failure_tracker.hpp"
#include "launcher/options/command_line.hpp"
#include "launcher/schedulers/flux.hpp"
#include "launcher/schedulers/slurm_gres.hpp"

namespace starling::fuzz {
namespace {

using launcher::TreeMessage;

/// Larger jobs only take longer.
constexpr int most_ranks_to_place = 2000;

void require_harmless(std::string_view host) {
  constexpr std::string_view plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-_:%@";
  require(!host.empty() && !host.starts_with('-') && host.find("@-") == std::string_view::npos);
  require(host.find_first_not_of(plain) == std::string_view::npos);
}

bool check_hosts(const launcher::HostList& list) {
  require(!list.empty());
  for (const launcher::HostSlots& slots : list) {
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

/// The first character says whether it is Grid Engine's file, LSF's list, Flux's resources, or what scontrol prints.
bool run_allocation(std::string_view bytes) {
  Input input(bytes);
  const char kind = input.take<char>();
  if (kind == 'g') return check_hosts(launcher::parse_pe_hostfile(input.rest(), "hosts"));
  if (kind == 'f') return check_hosts(launcher::parse_flux_resources(input.rest()).hosts);
  if (kind == 'l') {
    const launcher::HostList list = launcher::parse_lsf_hosts(input.rest());
    return list.empty() || check_hosts(list);
  }
  for (const auto& [node, gres] : launcher::parse_job_gres(input.rest(), "7")) require_harmless(node);
  return true;
}

Seeds allocation_seeds() {
  return {"ga 4 all.q@a UNDEFINED\r\nb.x\t2 q 0,0:0,1\n", "la 4 b 2 ",
          R"(f{"execution":{"R_lite":[{"rank":"0-1,3","children":{"core":"0-3"}}],"nodelist":["a[1-2]","b"]}})",
          "sJobId=7 JobName=a\n  Nodes=a[1-2] CPU_IDs=0 Mem=1 GRES=gpu:2(IDX:0,3),disk(CNT:50)\n"};
}

/// Each line of the text is one argument.
launcher::CommandLine parse_lines(std::string_view text) {
  std::vector<std::string_view> words;
  while (!text.empty()) words.push_back(base::take_field(text, '\n'));
  return launcher::parse_command_line(words, [](const std::string&) { return "x"; });
}

launcher::JobDescription description_for(launcher::Plan plan) {
  launcher::RankMap rank_map = launcher::map_ranks_to_hosts(plan, {"here"}, {}, {{0, 1}, "package:2 pu:1"});
  return {std::move(plan), std::move(rank_map), 1, {{}, {}}};
}

/// Every job that mpiexec accepts must have a description that its daemons accept too.
bool run_command_line(std::string_view text) {
  if (text.find('\0') != std::string_view::npos) return false;
  launcher::CommandLine line = parse_lines(text);
  if (line.action != launcher::CommandLine::Action::launch) return true;
  std::int64_t slots = std::max(line.plan.ranks_per_host.value_or(1), line.plan.policy.ranks_per_part.value_or(1));
  line.plan.rankfile.clear();
  line.plan.default_hostfile.clear();
  for (launcher::Application& application : line.plan.applications) {
    application.hostfile.clear();
    for (const launcher::HostSlots& host : application.hosts) slots += host.count;
  }
  if (slots + line.plan.size() > most_ranks_to_place) return true;
  const std::string bytes = launcher::encode(description_for(line.plan));
  try {
    require(launcher::encode(launcher::decode_description(bytes)) == bytes);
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
void deliver(const TreeMessage& message, launcher::FailureTracker& tracker) {
  const int rank = message.subject;
  if (message.kind == TreeMessage::Kind::initialized) tracker.initialized(rank, message.value);
  if (message.kind == TreeMessage::Kind::exited) tracker.exited(rank, message.value);
  if (message.kind == TreeMessage::Kind::aborted) tracker.aborted(rank, message.value, message.bytes);
  if (message.kind == TreeMessage::Kind::finalized) tracker.finalized(rank);
  if (message.kind == TreeMessage::Kind::disconnected) tracker.disconnected(rank);
}

const launcher::JobDescription& four_ranks() {
  static const launcher::JobDescription description = description_for(parse_lines("-host\nhere:2,a,b\nx").plan);
  return description;
}

bool run_daemon_messages(std::string_view stream) {
  launcher::FailureTracker tracker(four_ranks().plan.size(), four_ranks().rank_map);
  for (std::string_view before = stream; const std::optional<TreeMessage> message = launcher::take_frame(stream);
       before = stream) {
    std::string again;
    launcher::put_frame(again, *message);
    require(again == before.substr(0, before.size() - stream.size()));
    launcher::validate_message(four_ranks(), *message);
    deliver(*message, tracker);
  }
  require(tracker.outcome().exit_code >= 0 && tracker.outcome().exit_code <= 255);
  return stream.empty();
}

Seeds daemon_message_seeds() {
  using Kind = TreeMessage::Kind;
  Seeds seeds(2);
  launcher::put_frame(seeds[0], {Kind::rank_state, 3, 0, 0, bytes_of(job::RankState{}) + "in MPI_Recv"});
  for (const TreeMessage& message : std::vector<TreeMessage>{{Kind::description, 1, 3},
                                                             {Kind::start, 1, 4, 2},
                                                             {Kind::initialized, 3, 1, 99},
                                                             {Kind::output, 3, 1, 0, "text\n"},
                                                             {Kind::card, 2, 1, 0, "card"},
                                                             {Kind::disconnected, 3},
                                                             {Kind::exited, 3, 11},
                                                             {Kind::aborted, 2, 7, 0, "why"}}) {
    launcher::put_frame(seeds[1], message);
  }
  return seeds;
}

/// One key serves both directions here, so that the seeds can be made with it too.
constexpr job::SessionKeys link_keys{{7}, {7}};
constexpr std::string_view link_text = "the first record, and then the second";

/// The first byte says how much arrives at once. Whatever is decrypted must be the beginning of what was sent.
bool run_daemon_records(std::string_view bytes) {
  Input input(bytes);
  const std::size_t piece = input.take<std::uint8_t>() + 1;
  const std::string_view wire = input.rest();
  job::StreamCipher cipher(link_keys);
  std::string plain;
  for (std::size_t offset = 0; offset < wire.size(); offset += piece) {
    cipher.decrypt(wire.substr(offset, piece), plain);
    require(link_text.starts_with(plain));
  }
  return plain == link_text;
}

Seeds daemon_record_seeds() {
  std::string wire;
  job::StreamCipher cipher(link_keys);
  cipher.encrypt(link_text.substr(0, 16), wire);
  cipher.encrypt(link_text.substr(16), wire);
  return {'\0' + wire, '\x7f' + wire};
}

bool run_description(std::string_view bytes) {
  const launcher::JobDescription description = launcher::decode_description(bytes);
  const job::HostMap hosts(description.rank_map.runs);
  for (const int rank : {0, description.plan.size() - 1}) {
    require(!description.plan.applications.at(description.plan.application_of(rank)).program.command.empty());
    require(std::cmp_less(hosts.host_of(job::Process{rank}), description.rank_map.hosts.size()));
  }
  const std::string again = launcher::encode(description);
  require(launcher::encode(launcher::decode_description(again)) == again);
  return true;
}

Seeds description_seeds() {
  Seeds seeds = command_line_seeds();
  seeds.resize(3);
  for (std::string& seed : seeds) seed = launcher::encode(description_for(parse_lines(seed).plan));
  return seeds;
}

const Registration hostfile_harness({"hostfile", run_hostfile, hostfile_seeds});
const Registration host_list_harness({"host_list", run_host_list, host_list_seeds, host_list_traps});
const Registration allocation_harness({"allocation", run_allocation, allocation_seeds});
const Registration command_line_harness({"command_line", run_command_line, command_line_seeds});
const Registration daemon_harness({"daemon_messages", run_daemon_messages, daemon_message_seeds});
const Registration daemon_record_harness({"daemon_records", run_daemon_records, daemon_record_seeds});
const Registration description_harness({"assignment", run_description, description_seeds});

}  // namespace
}  // namespace starling::fuzz
