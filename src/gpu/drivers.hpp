// Finds out which kind of memory an address is, from whichever GPU drivers the program has loaded.
//
// A program can have device memory only once it has loaded a driver, which it may do at any time. Starling does not
// load one in order to find out, since that takes milliseconds and could be another copy than the program wants.
#pragma once

#include <cstdint>
#include <string_view>

#include "gpu/driver.hpp"
#include "gpu/load_watch.hpp"

namespace starling::gpu {

enum class Vendor : std::uint8_t { cuda };

/// The vendor's name among the standard's memory allocation kinds.
std::string_view name_of(Vendor vendor);

/// If this is false, all memory is the host's. That takes two loads to find out, in most programs that use no GPU.
[[gnu::always_inline]] inline bool may_be_in_use() { return LoadWatch::may_have_changed(); }

/// Call this when MPI is first initialised, with a watch that was made before Starling loaded any library.
void watch_for_drivers(const LoadWatch& watch);

Location locate(std::uintptr_t address);

/// Call this when the last user of MPI has finalised it, since the program may go on using its GPUs.
void drop_caches();

/// Null unless the driver has been loaded, by the program or by `load`.
Driver* loaded_driver(Vendor vendor);

/// Loads the driver if need be, but does not initialise it. Throws a base::Error that says why it cannot be used.
Driver& load(Vendor vendor);

/// Whether `load` succeeds, so that the vendor's memory works as a buffer on this machine.
bool supports(Vendor vendor);

}  // namespace starling::gpu
