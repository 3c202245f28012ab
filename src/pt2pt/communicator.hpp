// The part of a communicator that point-to-point calls need: what a rank and a tag are relative to.
// coll::CollectiveComm derives from it, and comm::Communicator from that.
#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "base/call_site.hpp"
#include "base/object.hpp"
#include "job/connected_processes.hpp"
#include "job/group.hpp"
#include "progress/wait_reasons.hpp"
#include "pt2pt/matching/envelope.hpp"
#include "pt2pt/matching/matcher.hpp"
#include "request/request.hpp"

namespace starling::pt2pt {

using request::Outcome;
using request::Request;
using request::Status;

class PointToPointComm : public base::Object {
 public:
  [[nodiscard]] Context context() const { return context_; }
  [[nodiscard]] Matcher& matcher() const { return *matcher_; }

  /// This process's rank, which its messages carry as their source.
  [[nodiscard]] int rank() const { return rank_; }

  /// The processes that a destination or source names. For an inter-communicator, these are the remote group.
  [[nodiscard]] const job::Group& peer_group() const { return *peers_; }

  /// This process's own group.
  [[nodiscard]] const job::Group& group() const { return *group_; }

  [[nodiscard]] Envelope envelope(TagAndFlags tag_and_flags) const {
    return {context_.key(), tag_and_flags.flags, rank_, tag_and_flags.tag};
  }

  [[nodiscard]] std::string name() const;
  void set_name(std::string_view name);

  /// Records the call that gave the user this communicator, or the window or file that works through it.
  void set_origin(const base::CallSite& site) { origin_ = site; }

  /// Whether the user knows of it, as a communicator, a window or a file. The library's other ones have no title.
  [[nodiscard]] bool has_title() const { return origin_ || !name().empty(); }
  /// What a report calls it: its name, or else such words as "the communicator from MPI_Comm_split at grid.c:31".
  [[nodiscard]] std::string title(progress::ReportDetail detail = progress::ReportDetail::source_lines) const;

  // For reports: a message that a receive or probe wants, and a message to or from a known process.
  [[nodiscard]] progress::MessageSummary summarize(MatchKey wanted, progress::ReportDetail detail) const;
  [[nodiscard]] progress::MessageSummary summarize(std::optional<job::Process> peer, int tag,
                                                   progress::ReportDetail detail) const;

  /// Counts the sends whose data has not all left, and the matched receives whose data has not all come.
  void count_transfer(int change) { base::add_to(transfers_, change); }
  [[nodiscard]] bool has_transfers() const { return transfers_.load(std::memory_order_acquire) > 0; }

  // Faults (pt2pt/faults.hpp). Any thread may call these, with or without the matcher's lock.
  [[nodiscard]] bool revoked() const { return progress::has_faults() && matcher_->revocation(); }
  void require_not_revoked() const {
    if (revoked()) throw base::Error(*matcher_->revocation());
  }
  /// The members of both groups that are known to have failed. The list only grows at its end.
  [[nodiscard]] std::vector<job::Process> failed_members() const;
  [[nodiscard]] std::optional<job::Process> first_failed_member() const;
  [[nodiscard]] bool has_failed_member() const { return progress::has_faults() && first_failed_member(); }
  /// Acknowledges the first `count` of those, or all if there are fewer. Returns how many have been acknowledged.
  int acknowledge_failures(int count);
  /// A failed member of the peer group that has not been acknowledged, if there is one.
  [[nodiscard]] std::optional<job::Process> unacknowledged_sender() const;

  enum class Side : std::uint8_t { sending, receiving };

  /// Counts a partitioned request, and returns how many were made before it with the same side, rank and tag.
  std::uint64_t count_partitioned(Side side, int rank, int tag);

  /// Every communicator that exists, whether or not the user has freed it.
  static std::vector<Ref<const PointToPointComm>> all();

 protected:
  /// `remote_group` is null unless this is an inter-communicator, whose two sides have one context.
  PointToPointComm(Context context, int rank, Ref<const job::Group> group, const Ref<const job::Group>& remote_group,
                   base::Handle predefined_handle);
  ~PointToPointComm() override;

 private:
  using PartitionedCounts = std::map<std::tuple<Side, int, int>, std::uint64_t>;

  [[nodiscard]] std::optional<job::Process> member_named(job::ProcessName name) const;

  int rank_;
  Context context_;
  Ref<const job::Group> peers_;
  Ref<const job::Group> group_;
  Ref<Matcher> matcher_;
  mutable std::atomic<std::uint32_t> failed_strangers_ = 0;  ///< This many of the first failures are of no member.
  std::atomic<int> acknowledged_ = 0;
  std::atomic<std::int64_t> transfers_ = 0;
  std::unique_ptr<PartitionedCounts> partitioned_counts_;  ///< Made on first use, and guarded by the matcher's lock.
  std::string name_;
  std::optional<base::CallSite> origin_;
};

/// For a request of this layer, whose owner is a communicator or null.
inline PointToPointComm* communicator_of(const Request& request) {
  return static_cast<PointToPointComm*>(request.owner());
}

}  // namespace starling::pt2pt
