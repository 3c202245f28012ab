// Checks that the memory of a window is there for as long as the window has it.
#pragma once

#include <span>

#include "check/one_sided/window_state.hpp"

namespace starling::check {

/// Makes the state of a new window.
void begin_checking(rma::Window& window, const CallSite& site);

// The hooks of the entry points. They do nothing unless checking is enabled.
void after_attach(const rma::Window& window, const Buffer& memory);
void before_detach(const rma::Window& window, const void* base);
void before_free_mem(const void* base);
void after_shared_query();

/// Reports memory that has gone. For a dynamic window, which may have many regions, that is left to MPI_Win_detach and
/// MPI_Win_free, and only the latter passes `with_attached`.
void check_memory(WindowState& state, const CallSite& site, bool with_attached = false);

/// Replaces the snapshot of a small window, and returns the previous one. No origin may be accessing the window.
std::vector<std::byte> renew_snapshot(WindowState& state);

/// Returns the offset of a byte that differs between the snapshots, although none of the accesses has updated it.
std::optional<Bytes> find_store(std::vector<std::byte> before, std::span<const std::byte> after,
                                std::span<const AccessLog> logs);

}  // namespace starling::check
