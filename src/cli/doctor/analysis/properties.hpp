// The facts of a host in words. The table and the findings both use these, so that they say things alike.
#pragma once

#include <string>

#include "cli/doctor/analysis/facts.hpp"

namespace starling::cli::doctor {

/// "64 KiB" or "unlimited".
std::string limit_text(std::uint64_t bytes);

/// "1.25 GB/s", in powers of ten as networks are rated.
std::string bandwidth_text(double bytes_a_second);

/// "tcp" or "fabric (verbs;ofi_rxm)". Ranks can talk only if this is the same. It is empty if no network opens.
std::string transport_text(const NetworkFacts& network);

/// The transport of the host's first rank, which is the one that measures its links.
std::string transport_of(const HostFacts& host);

/// The interface that has the first rank's preferred address. Null if there is none.
const InterfaceFacts* preferred_interface(const HostFacts& host);

/// Whether the host's first rank sends through the kernel's sockets, and not through fabric hardware.
bool uses_sockets(const HostFacts& host);

/// "eth0 (10.1.0.0/16, 10 Gb/s, MTU 1500)".
std::string interface_text(const InterfaceFacts& interface);

/// "2 ranks, on CPUs 0-3 | 4-7 of 8".
std::string binding_text(const HostFacts& host);

std::string gpus_text(const HostFacts& host);
std::string fabric_ports_text(const HostFacts& host);

}  // namespace starling::cli::doctor
