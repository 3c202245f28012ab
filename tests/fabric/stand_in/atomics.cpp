#include "atomics.hpp"

#include <rdma/fi_errno.h>

#include <algorithm>
#include <cstring>

#include "provider.hpp"

namespace fabric_stand_in {
namespace {

/// Calls `visit` with a value of the datatype.
auto with_type(fi_datatype datatype, auto visit) {
  switch (datatype) {
    case FI_INT8:
      return visit(std::int8_t{});
    case FI_UINT8:
      return visit(std::uint8_t{});
    case FI_INT16:
      return visit(std::int16_t{});
    case FI_UINT16:
      return visit(std::uint16_t{});
    case FI_INT32:
      return visit(std::int32_t{});
    case FI_UINT32:
      return visit(std::uint32_t{});
    case FI_INT64:
      return visit(std::int64_t{});
    case FI_UINT64:
      return visit(std::uint64_t{});
    case FI_FLOAT:
      return visit(float{});
    case FI_DOUBLE:
      return visit(double{});
    default:
      misuse("atomics have only integers and real numbers of up to 8 bytes here");
  }
}

template <typename Number>
Number combine(fi_op operation, Number before, Number operand) {
  if (operation == FI_MIN) return std::min(before, operand);
  if (operation == FI_MAX) return std::max(before, operand);
  if constexpr (std::is_integral_v<Number>) {
    if (operation == FI_BAND) return before & operand;
    if (operation == FI_BOR) return before | operand;
    if (operation == FI_BXOR) return before ^ operand;
    __builtin_add_overflow(before, operand, &before);
    return before;
  } else {
    return before + operand;
  }
}

bool is_valid(fi_datatype datatype, fi_op operation, std::uint64_t form) {
  // The driver's amo_remap_to_pcie_fadd takes one operation away.
  if (operation == number("STAND_IN_REMAPPED_ATOMIC", -1)) return false;
  switch (operation) {
    case FI_CSWAP:
      return form == FI_COMPARE_ATOMIC;
    case FI_ATOMIC_READ:
      return form == FI_FETCH_ATOMIC;
    case FI_ATOMIC_WRITE:
    case FI_SUM:
    case FI_MIN:
    case FI_MAX:
      return form != FI_COMPARE_ATOMIC;
    case FI_BAND:
    case FI_BOR:
    case FI_BXOR:
      return form != FI_COMPARE_ATOMIC && datatype <= FI_UINT64;
    case FI_PROD:
      return false;
    default:
      misuse("atomic operation %d is not imitated", static_cast<int>(operation));
  }
}

}  // namespace

int query_atomic(fid_domain* /*domain*/, fi_datatype datatype, fi_op operation, fi_atomic_attr* attributes,
                 std::uint64_t flags) {
  if (flags != 0 && flags != FI_FETCH_ATOMIC && flags != FI_COMPARE_ATOMIC) return -FI_EINVAL;
  if (!is_valid(datatype, operation, flags)) return -FI_EOPNOTSUPP;
  attributes->count = 1;
  attributes->size = with_type(datatype, [](auto value) { return sizeof value; });
  return 0;
}

Word result_of(const Atomic& atomic, const Word& before) {
  return with_type(atomic.datatype, [&]<typename Number>(Number value) {
    if (atomic.operation == FI_ATOMIC_READ) return before;
    if (atomic.operation == FI_ATOMIC_WRITE) return atomic.operand;
    if (atomic.operation == FI_CSWAP) {
      return std::memcmp(before.data(), atomic.expected.data(), sizeof value) == 0 ? atomic.operand : before;
    }
    Number operand{};
    std::memcpy(&value, before.data(), sizeof value);
    std::memcpy(&operand, atomic.operand.data(), sizeof value);
    value = combine(atomic.operation, value, operand);
    Word after{};
    std::memcpy(after.data(), &value, sizeof value);
    return after;
  });
}

}  // namespace fabric_stand_in
