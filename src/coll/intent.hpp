// Which collective a rank has called, with the arguments that all ranks must give alike. Each of the call's messages
// carries it in its mark, so that ranks which disagree find out.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "datatype/reduction.hpp"
#include "message/envelope.hpp"

namespace starling::coll {

enum class Form : std::uint8_t { blocking, nonblocking, persistent };

/// A collective's tag is its form, and then how many of that form have come before it.
inline constexpr int call_number_bits = 29;

/// As the standard names them.
enum class Kind : std::uint8_t {
  internal,  ///< A step of some procedure that is not named here.
  finalize,
  comm_split,
  win_create,  ///< Or any other way of making a window.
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

class Intent {
 public:
  constexpr Intent(Kind kind) : bits_(static_cast<std::uint32_t>(kind) << kind_shift) {}

  /// The two sides of an inter-communicator give one root in different ways, so there it is left out.
  [[nodiscard]] Intent with_root(int root, bool inter) const { return with(inter ? 0 : (root + 1) % root_limit); }

  /// A user's operation has no name that another process would know, so they all count as one.
  [[nodiscard]] Intent with_operation(const datatype::Reduction& reduction) const {
    const datatype::Operation& operation = reduction.operation();
    return with((operation.predefined() ? operation.handle() - datatype::null_operation_handle : users_operation)
                << operation_shift);
  }
  [[nodiscard]] Intent with_operation(const std::optional<datatype::Reduction>& reduction) const {
    return reduction ? with_operation(*reduction) : *this;
  }

  [[nodiscard]] Kind kind() const { return static_cast<Kind>(bits_ >> kind_shift); }
  [[nodiscard]] message::Mark mark(message::Purpose purpose = message::Purpose::collective) const {
    return message::Mark(purpose, bits_);
  }

  /// Such as "MPI_Ireduce with root 0 and MPI_SUM".
  static std::string describe(message::Mark mark, int tag);

 private:
  // From the top of a mark's detail: the kind, the operation and one more than the root. Zero is neither.
  static constexpr int operation_shift = 20;
  static constexpr int kind_shift = 25;
  static constexpr std::uint32_t root_limit = 1U << operation_shift;
  static constexpr std::uint32_t users_operation = 31;
  static_assert(static_cast<int>(Kind::neighbor_alltoallw) < 1 << (message::Mark::detail_bits - kind_shift));

  [[nodiscard]] Intent with(std::uint32_t more) const {
    Intent intent = *this;
    intent.bits_ |= more;
    return intent;
  }

  std::uint32_t bits_;
};

}  // namespace starling::coll
