// Pairs the sends in a job's recordings with their receives.
#pragma once

#include <vector>

#include "recording/snapshot.hpp"

namespace starling::recording {

/// Each event's peer is the rank that recorded the other.
struct Message {
  const Event* send;
  const Event* receive;
};

/// Leaves out a message unless both of its ends were recorded, along with the calls that they belong to.
std::vector<Message> match_messages(const Recordings& recordings);

}  // namespace starling::recording
