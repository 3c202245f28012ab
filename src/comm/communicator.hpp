// A team of ranks, with what a user can attach to it. Millions may exist, so it is small and allocates on demand.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "base/pool.hpp"
#include "coll/team.hpp"
#include "comm/error_handler.hpp"
#include "comm/groups.hpp"
#include "comm/info.hpp"
#include "message/send_buffer.hpp"

namespace starling::comm {

using message::Context;

class Communicator final : public coll::Team, public ErrorSubject, public base::Pooled {
 public:
  /// `remote_group` is null unless this is an inter-communicator.
  Communicator(Context context, int rank, Ref<const Group> group, const Ref<const Group>& remote_group,
               Ref<const ErrorHandler> error_handler, base::Handle predefined_handle = 0);

  /// The context for what the next communicator-making call makes. All ranks make those calls in one order, so they
  /// agree on it without a message. derive(0) is the collectives'.
  Context next_context() { return context().derive(++children_); }

  /// The hints that are understood, with their values. The rest are ignored.
  [[nodiscard]] Ref<Info> hints() const;
  void set_hints(const Info* hints);

  message::SendBuffer& send_buffer() { return send_buffer_; }

  /// Null unless a higher layer gave it a virtual topology as it was made. Duplicates share it.
  [[nodiscard]] const Ref<const base::Object>& topology() const { return topology_; }
  void set_topology(Ref<const base::Object> topology) { topology_ = std::move(topology); }

  /// For the Attributes view.
  [[nodiscard]] Ref<base::Object>& attributes() const { return attributes_; }

  /// What MPI_Comm_free does before the handle goes. Pending operations carry on.
  void prepare_to_free();

 private:
  std::uint64_t children_ = 0;   ///< The user must order the collective calls that change this.
  std::uint8_t assertions_ = 0;  ///< A bit for each hint that is understood. Under `mutex_`.
  mutable Ref<base::Object> attributes_;
  Ref<const base::Object> topology_;
  std::unique_ptr<std::string> asserted_memory_kinds_;  ///< Under `mutex_`.
  message::SendBuffer send_buffer_;
};

Comparison compare(const Communicator& first, const Communicator& second);

/// The same on every rank of this job.
Context job_context();

/// A context that no other call, here or in any other process, returns. Whoever is to share it must be told.
Context mint_context();

}  // namespace starling::comm
