// The communicator that users see: the collective communicator, plus everything that a user can attach to it. Millions
// may exist, so it is small and allocates on demand.
#pragma once

#include <cstdint>

#include "base/attribute_store.hpp"
#include "base/pool.hpp"
#include "coll/sequence/collective_comm.hpp"
#include "comm/asserted_memory_kinds.hpp"
#include "comm/error_handler.hpp"
#include "comm/groups.hpp"
#include "comm/info.hpp"
#include "comm/virtual_topology.hpp"
#include "pt2pt/send_buffer.hpp"

namespace starling::comm {

using pt2pt::Context;

class Communicator final : public coll::CollectiveComm, public ErrorSubject, public base::Pooled {
 public:
  /// `remote_group` is null unless this is an inter-communicator.
  Communicator(Context context, int rank, Ref<const Group> group, const Ref<const Group>& remote_group,
               Ref<const ErrorHandler> error_handler, base::Handle predefined_handle = 0);

  /// Returns the context for the next communicator to be created from this one. All ranks make those calls in the same
  /// order, so they agree on it without a message. derive(0) is reserved for collectives.
  Context next_context();

  /// Called as an agreement starts. A fault may have made some ranks skip a constructor that others called, so the
  /// numbering of the children starts afresh.
  void count_agreement() {
    ++agreements_;
    children_ = 0;
  }

  /// Returns the hints that Starling understands, with their values. Other hints are ignored.
  [[nodiscard]] Ref<Info> hints() const;
  void set_hints(const Info* hints);
  [[nodiscard]] const AssertedMemoryKinds& asserted_memory_kinds() const { return asserted_memory_kinds_; }

  pt2pt::SendBuffer& send_buffer() { return send_buffer_; }

  /// Null unless the communicator was created with a virtual topology. Duplicates share the topology.
  [[nodiscard]] const Ref<const VirtualTopology>& topology() const { return topology_; }
  void set_topology(Ref<const VirtualTopology> topology) { topology_ = std::move(topology); }

  /// Only the Attributes view uses this.
  [[nodiscard]] base::AttributeSlot& attributes() const { return attributes_; }

  /// Deletes the attributes and detaches the send buffer. Pending operations continue.
  void release_attachments();

  /// The work of MPI_Comm_free before it releases the handle.
  void prepare_to_free();

 private:
  // These two need no lock, because the user must order the collective calls that change them.
  std::uint64_t children_ = 0;
  std::uint64_t agreements_ = 0;

  std::uint8_t assertions_ = 0;  ///< One bit for each mpi_assert_ hint. Guarded by `mutex_`.
  mutable base::AttributeSlot attributes_;
  Ref<const VirtualTopology> topology_;
  AssertedMemoryKinds asserted_memory_kinds_;
  pt2pt::SendBuffer send_buffer_;
};

Comparison compare(const Communicator& first, const Communicator& second);

/// Returns a context that is the same on every rank of this job.
Context job_context();

/// Returns a context that no other call in any process returns. The caller must send it to the ranks that will share
/// it.
Context unique_context();

}  // namespace starling::comm
