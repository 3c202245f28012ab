// What the user is told of the settings as MPI starts.
#pragma once

#include <string_view>

namespace starling::tool {

/// An Error if any setting has a bad value, even one that this program may never read. The first time, rank 0 also
/// warns of misspelt names, unless its job was spawned and so has inherited them.
void review_settings();

/// The line that STARLING_VERBOSE asks for, once there is a world.
void announce(std::string_view library_version);

}  // namespace starling::tool
