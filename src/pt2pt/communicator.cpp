#include "pt2pt/communicator.hpp"

#include <algorithm>
#include <mutex>
#include <span>
#include <utility>

#include "base/text.hpp"
#include "job/job.hpp"
#include "pt2pt/engine.hpp"
#include "pt2pt/faults.hpp"

namespace starling::pt2pt {
namespace {

/// Guards every communicator's name. No other lock is taken under it.
constinit std::mutex naming;

constexpr std::string_view communicator_noun = "communicator";

std::string_view noun_for_result_of(std::string_view procedure) {
  return procedure.starts_with("MPI_Win_") ? "window" : procedure.starts_with("MPI_File_") ? "file" : communicator_noun;
}

}  // namespace

PointToPointComm::PointToPointComm(Context context, int rank, Ref<const job::Group> group,
                                   const Ref<const job::Group>& remote_group, base::Handle predefined_handle)
    : Object(base::Kind::communicator, predefined_handle),
      rank_(rank),
      context_(context),
      peers_(remote_group ? remote_group : group),
      group_(std::move(group)),
      matcher_(engine().matchers().of(context.key())) {
  const auto lock = matcher_->lock();
  matcher_->set_comm(this);
  matcher_->set_senders(peers_.get());
}

PointToPointComm::~PointToPointComm() {
  const auto lock = matcher_->lock();
  if (matcher_->comm() == this) matcher_->set_comm(nullptr);
}

std::vector<Ref<const PointToPointComm>> PointToPointComm::all() {
  std::vector<Ref<const PointToPointComm>> comms;
  for (const Ref<Matcher>& matcher : engine().matchers().all()) {
    const auto lock = matcher->lock();
    const PointToPointComm* comm = matcher->comm();
    if (comm && comm->try_retain()) comms.push_back(Ref<const PointToPointComm>::adopt(comm));
  }
  return comms;
}

std::optional<job::Process> PointToPointComm::member_named(job::ProcessName name) const {
  const std::optional<job::Process> process = job::find_process(name);
  return process && (group_->rank_of(*process) || peers_->rank_of(*process)) ? process : std::nullopt;
}

std::vector<job::Process> PointToPointComm::failed_members() const {
  std::vector<job::Process> members;
  for (const job::ProcessName name : faults().failures(failed_strangers_)) {
    if (const std::optional<job::Process> member = member_named(name)) members.push_back(*member);
  }
  return members;
}

std::optional<job::Process> PointToPointComm::first_failed_member() const {
  std::uint32_t strangers = failed_strangers_;
  for (const job::ProcessName name : faults().failures(strangers)) {
    if (const std::optional<job::Process> member = member_named(name)) return member;
    failed_strangers_ = ++strangers;
  }
  return std::nullopt;
}

int PointToPointComm::acknowledge_failures(int count) {
  count = std::min(count, static_cast<int>(failed_members().size()));
  int before = acknowledged_;
  while (before < count && !acknowledged_.compare_exchange_weak(before, count)) {
  }
  return std::max(before, count);
}

std::optional<job::Process> PointToPointComm::unacknowledged_sender() const {
  if (!has_failed_member()) return std::nullopt;
  const int acknowledged = acknowledged_;
  const std::vector<job::Process> failed = failed_members();
  for (const job::Process process : std::span(failed).subspan(acknowledged)) {
    if (peers_->rank_of(process)) return process;
  }
  return std::nullopt;
}

std::string PointToPointComm::name() const {
  const base::Lock lock(naming);
  return name_;
}

void PointToPointComm::set_name(std::string_view name) {
  const base::Lock lock(naming);
  name_ = name;
}

std::string PointToPointComm::title(progress::ReportDetail detail) const {
  const std::string given = base::printable(name());
  if (!given.empty()) return given.starts_with("MPI_COMM_") ? given : base::format("\"{}\"", given);
  if (!origin_) return base::format("a group of {} ranks", peers_->size());
  return base::format("the {} from {}", noun_for_result_of(origin_->procedure),
                      detail == progress::ReportDetail::source_lines ? base::describe(*origin_) : origin_->procedure);
}

progress::MessageSummary PointToPointComm::summarize(MatchKey wanted, progress::ReportDetail detail) const {
  const std::optional peer = wanted.source == any_source ? std::nullopt : std::optional((*peers_)[wanted.source]);
  return summarize(peer, wanted.tag, detail);
}

progress::MessageSummary PointToPointComm::summarize(std::optional<job::Process> peer, int tag,
                                                     progress::ReportDetail detail) const {
  const bool is_users = origin_ ? noun_for_result_of(origin_->procedure) == communicator_noun : has_title();
  return {.peer = peer,
          .rank = peer ? peers_->rank_of(*peer).value_or(0) : 0,
          .tag = tag == any_tag ? std::nullopt : std::optional(tag),
          .communicator = is_users ? title(detail) : ""};
}

std::uint64_t PointToPointComm::count_partitioned(Side side, int rank, int tag) {
  const auto lock = matcher_->lock();
  if (!partitioned_counts_) partitioned_counts_ = std::make_unique<PartitionedCounts>();
  return (*partitioned_counts_)[{side, rank, tag}]++;
}

}  // namespace starling::pt2pt
