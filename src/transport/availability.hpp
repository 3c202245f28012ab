// Finds out which transports would work on this host with the current settings, without joining a job or sending.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace starling::transport {

struct Availability {
  std::string_view transport;
  bool usable;
  std::string detail;  ///< How it would work, or why it would not.
};

/// This forks, so call it only from Starling's own programs and never from the library.
std::vector<Availability> check_availability();

/// Returns zero if this process may read a child's memory, or else the errno. The kernel applies the same rules when
/// one rank reads another's. This forks too.
int error_of_direct_copy();

}  // namespace starling::transport
