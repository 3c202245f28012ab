// The standard's memory allocation kinds, as lists such as "mpi:alloc_mem,system,cuda:device".
//
// A GPU vendor's kinds are supported if its driver can be loaded. That takes milliseconds, so it is tried only for a
// list that names them.
#pragma once

#include <string>
#include <string_view>

#include "comm/info.hpp"

namespace starling::comm {

inline constexpr std::string_view memory_kinds_key = "mpi_memory_alloc_kinds";
inline constexpr std::string_view asserted_memory_kinds_key = "mpi_assert_memory_alloc_kinds";
inline constexpr std::string_view basic_memory_kinds = "mpi,system";

/// The request comes from the hints or, if they have none, from mpiexec.
std::string requested_memory_kinds(const Info* hints);

/// Returns the basic kinds, then the requested ones that are supported, and then each GPU vendor whose driver the
/// process has loaded. So the answer can grow while the program runs.
std::string supported_memory_kinds(std::string_view requested);

inline std::string provided_memory_kinds(const Info* hints = nullptr) {
  return supported_memory_kinds(requested_memory_kinds(hints));
}

/// Whether every kind in the list is supported.
bool are_known_memory_kinds(std::string_view kinds);

/// Whether the CPU may touch every kind in a list of known ones.
bool are_host_memory_kinds(std::string_view kinds);

}  // namespace starling::comm
