// Which collective a rank has called, with the arguments that must be equal on all ranks. Each of the call's messages
// carries this identity in its header flags, so that ranks which disagree find out.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "datatype/reduction.hpp"
#include "pt2pt/matching/envelope.hpp"

namespace starling::coll {

/// The last is not the standard's. It gives the collectives of check/collective_order.hpp tags of their own.
enum class CollectiveForm : std::uint8_t { blocking, nonblocking, persistent, order_check };

/// A collective's tag has its form in the high bits. These low bits count the earlier calls of that form.
inline constexpr int call_number_bits = 29;

/// The MPI procedure that a collective belongs to. The table of names in call_identity.cpp has the same order, and the
/// signature check (check/collective_signatures.cpp) selects ranges of it.
enum class CollectiveKind : std::uint8_t {
  internal,  ///< A step of some procedure that is not named here.
  finalize,
  comm_split,
  win_create,  ///< This stands for every procedure that makes a window.
  win_fence,
  win_free,
  barrier,
  bcast,
  gather,
  gatherv,
  scatter,
  scatterv,
  reduce,
  allgather,
  allgatherv,
  alltoall,
  alltoallv,
  alltoallw,
  allreduce,
  scan,
  exscan,
  reduce_scatter,
  reduce_scatter_block,
  neighbor_allgather,
  neighbor_allgatherv,
  neighbor_alltoall,
  neighbor_alltoallv,
  neighbor_alltoallw,
};

/// Whether the call is one of the standard's collective operations, and not a step of some other procedure.
constexpr bool is_collective_operation(CollectiveKind kind) { return kind >= CollectiveKind::barrier; }

/// Returns a name such as "MPI_Ibcast".
std::string procedure_name(CollectiveKind kind, CollectiveForm form);

class CallIdentity {
 public:
  constexpr CallIdentity(CollectiveKind kind) : bits_(static_cast<std::uint32_t>(kind) << kind_shift) {}

  /// The two sides of an inter-communicator give the same root in different ways, so there the root is left out.
  [[nodiscard]] CallIdentity with_root(int root, bool inter) const { return with(inter ? 0 : (root + 1) % root_limit); }

  /// A user's operation has no name that another process would know, so they all count as one.
  [[nodiscard]] CallIdentity with_operation(const datatype::Reduction& reduction) const {
    const datatype::Operation& operation = reduction.operation();
    return with((operation.predefined() ? operation.handle() - datatype::null_operation_handle : users_operation)
                << operation_shift);
  }
  [[nodiscard]] CallIdentity with_operation(const std::optional<datatype::Reduction>& reduction) const {
    return reduction ? with_operation(*reduction) : *this;
  }

  [[nodiscard]] CollectiveKind kind() const { return static_cast<CollectiveKind>(bits_ >> kind_shift); }
  [[nodiscard]] pt2pt::HeaderFlags flags(pt2pt::TrafficClass purpose = pt2pt::TrafficClass::collective) const {
    return pt2pt::HeaderFlags(purpose, bits_);
  }

  /// Names the call that sent a message, for example "MPI_Ireduce with root 0 and MPI_SUM".
  static std::string describe(pt2pt::HeaderFlags flags, int tag);

 private:
  // The detail bits of the header flags hold, from the top: the kind, the operation, and the root plus one. Zero means
  // that there is no operation, or no root.
  static constexpr int operation_shift = 20;
  static constexpr int kind_shift = 25;
  static constexpr std::uint32_t root_limit = 1U << operation_shift;
  static constexpr std::uint32_t users_operation = 31;
  static_assert(static_cast<int>(CollectiveKind::neighbor_alltoallw) <
                1 << (pt2pt::HeaderFlags::detail_bits - kind_shift));

  [[nodiscard]] CallIdentity with(std::uint32_t more) const {
    CallIdentity identity = *this;
    identity.bits_ |= more;
    return identity;
  }

  std::uint32_t bits_;
};

}  // namespace starling::coll
