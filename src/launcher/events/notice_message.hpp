// Notices of ended processes (job/failures.hpp), and the names of processes, as they travel along the daemon tree.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "job/failures.hpp"
#include "launcher/events/tree_message.hpp"

namespace starling::launcher {

void put_name(std::string& bytes, job::ProcessName name);
/// Removes a name from the front of the bytes. Throws an Error if there are too few bytes.
job::ProcessName take_name(std::string_view& bytes);

TreeMessage notices_message(std::span<const job::Notice> notices);
/// Throws an Error if the message is garbled.
std::vector<job::Notice> notices_in(const TreeMessage& message);

}  // namespace starling::launcher
