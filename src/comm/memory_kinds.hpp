// The standard's kinds of memory, as lists such as "mpi:alloc_mem,system". Starling knows only the host's.
#pragma once

#include <string>
#include <string_view>

#include "comm/info.hpp"

namespace starling::comm {

inline constexpr std::string_view memory_kinds_key = "mpi_memory_alloc_kinds";
inline constexpr std::string_view asserted_memory_kinds_key = "mpi_assert_memory_alloc_kinds";
inline constexpr std::string_view basic_memory_kinds = "mpi,system";

/// The basic kinds, and then the restricted forms of those that the hints ask for or, failing that, mpiexec did.
std::string provided_memory_kinds(const Info* hints = nullptr);

bool are_known_memory_kinds(std::string_view kinds);

}  // namespace starling::comm
