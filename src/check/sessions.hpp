// Detects a call whose objects derive from different sessions, or from a session and from the world model.
#pragma once

#include "job/group.hpp"

namespace starling::check {

/// For the current call. It does nothing unless checking is enabled.
void check_same_session(const job::Group& one, const job::Group& other);

}  // namespace starling::check
