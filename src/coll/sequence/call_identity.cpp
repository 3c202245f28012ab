#include "coll/sequence/call_identity.hpp"

#include <array>
#include <cctype>
#include <string_view>

#include "base/text.hpp"

namespace starling::coll {
namespace {

constexpr auto procedures = std::to_array<std::string_view>({"Finalize",
                                                             "Comm_split or the like",
                                                             "Win_create or the like",
                                                             "Win_fence",
                                                             "Win_free",
                                                             "Barrier",
                                                             "Bcast",
                                                             "Gather",
                                                             "Gatherv",
                                                             "Scatter",
                                                             "Scatterv",
                                                             "Reduce",
                                                             "Allgather",
                                                             "Allgatherv",
                                                             "Alltoall",
                                                             "Alltoallv",
                                                             "Alltoallw",
                                                             "Allreduce",
                                                             "Scan",
                                                             "Exscan",
                                                             "Reduce_scatter",
                                                             "Reduce_scatter_block",
                                                             "Neighbor_allgather",
                                                             "Neighbor_allgatherv",
                                                             "Neighbor_alltoall",
                                                             "Neighbor_alltoallv",
                                                             "Neighbor_alltoallw"});
constexpr auto first_named = static_cast<std::size_t>(CollectiveKind::finalize);
static_assert(first_named + procedures.size() == static_cast<std::size_t>(CollectiveKind::neighbor_alltoallw) + 1);

}  // namespace

std::string procedure_name(CollectiveKind kind, CollectiveForm form) {
  const std::size_t index = static_cast<std::size_t>(kind) - first_named;
  if (index >= procedures.size()) return "a call on communicators, windows or files";
  const std::string_view name = procedures[index];
  if (form == CollectiveForm::nonblocking)
    return base::format("MPI_I{:c}{}", std::tolower(name.front()), name.substr(1));
  return base::format("MPI_{}{}", name, form == CollectiveForm::persistent ? "_init" : "");
}

std::string CallIdentity::describe(pt2pt::HeaderFlags flags, int tag) {
  const std::uint32_t bits = flags.detail();
  const std::uint32_t root = bits % root_limit;
  const std::uint32_t operation = (bits >> operation_shift) % (1U << (kind_shift - operation_shift));
  std::string text = procedure_name(static_cast<CollectiveKind>(bits >> kind_shift),
                                    static_cast<CollectiveForm>(tag >> call_number_bits));
  if (root != 0) text += base::format(" with root {}", root - 1);
  if (operation == 0) return text;
  const datatype::Operation* named = datatype::find_named_operation(datatype::null_operation_handle + operation);
  return base::format("{} {} {}", text, root != 0 ? "and" : "with", named ? named->name() : "a user's operation");
}

}  // namespace starling::coll
