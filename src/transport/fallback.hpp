// What the user is told when a rank does not get the best network of its host, or not the one that its peers have.
//
// Ranks do not wait for each other as they start, so each decides alone. Each therefore publishes, after its card, a
// sentence that says what it chose and why, and last that sentence's length in one byte.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

#include "job/job.hpp"

namespace starling::transport {

/// `network` is as Network::name gives it. `cause` says why a better one was not used, and may be empty.
void publish_card(std::span<const std::byte> card, std::string_view network, std::string_view cause);

/// The sentence on a rank's card: "on HOST uses NETWORK", and then " [CAUSE]" if there is a cause.
std::string choice_of(job::Process process);

/// Throws an Error that names both hosts, with what each uses and why.
[[noreturn]] void report_disagreement(job::Process other);

/// For a rank whose host has fabric hardware. Only rank 0 prints, so that a job says it once.
void warn_of_fallback_to_tcp(const job::Job& job, std::string_view cause);

}  // namespace starling::transport
