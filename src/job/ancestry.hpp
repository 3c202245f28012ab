// Other processes and their ancestors, as /proc shows them. Where it shows nothing, a process has no ancestors.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

namespace starling::job {

/// Zero if it has none.
pid_t parent_of(pid_t process);

/// By a signal or a debugger.
bool is_stopped(pid_t process);

/// Under Yama this lets them read this process's memory. Elsewhere it does nothing, and is not needed.
void admit_descendants_of(pid_t ancestor);

/// The nearest process, other than init, that both this one and `other` descend from.
std::optional<pid_t> common_ancestor(pid_t other);

/// Marks this process until it exits or executes another program. Unlike a variable, the mark is seen by a child that
/// is given a copy of the environment made earlier, as Python's are. It is one line of at most 200 characters.
void mark_this_process(const std::string& mark);

/// Whether an ancestor, up to `furthest` if that is one, bears the mark.
bool descends_from_marked(const std::string& mark, pid_t furthest);

}  // namespace starling::job
