// The atomics of cxi's adapter, as prov/cxi/src/cxip_atomic.c has them. No other provider's are imitated.
#pragma once

#include <rdma/fi_atomic.h>

#include <array>
#include <cstddef>
#include <cstdint>

namespace fabric_stand_in {

using Word = std::array<std::byte, 8>;

struct Atomic {
  fi_datatype datatype;
  fi_op operation;
  Word operand;
  Word expected;
};

int query_atomic(fid_domain* domain, fi_datatype datatype, fi_op operation, fi_atomic_attr* attributes,
                 std::uint64_t flags);

/// The value that an atomic leaves in an element. It must be one that `query_atomic` accepts.
Word result_of(const Atomic& atomic, const Word& before);

}  // namespace fabric_stand_in
