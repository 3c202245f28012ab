// The test of one link, which the probes at its two ends run through the real engine.
#pragma once

#include <functional>

#include "cli/doctor/analysis/facts.hpp"

namespace starling::cli::doctor {

/// Times short messages, and then long ones in each direction, and checks every word that arrives.
/// `on_short_messages` is told what is known before the long ones start.
Measurement test_link(int peer, const std::function<void(const Measurement&)>& on_short_messages);

}  // namespace starling::cli::doctor
