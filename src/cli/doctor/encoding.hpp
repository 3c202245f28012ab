// The facts as JSON, in which they pass between the doctor's processes and go into the file for a bug report.
#pragma once

#include <nlohmann/json.hpp>

#include "cli/doctor/analysis/facts.hpp"
#include "cli/doctor/analysis/findings.hpp"

namespace starling::cli::doctor {

using Json = nlohmann::json;

/// A name on a host may be any bytes, so those that are not UTF-8 are replaced. The result is plain ASCII.
inline std::string encoded(const Json& value, int indent = -1) {
  return value.dump(indent, ' ', true, Json::error_handler_t::replace);
}

NLOHMANN_JSON_SERIALIZE_ENUM(Sharing, {{Sharing::unknown, "unknown"},
                                       {Sharing::shared, "shared"},
                                       {Sharing::separate, "separate"}})
NLOHMANN_JSON_SERIALIZE_ENUM(Severity, {{Severity::fault, "fault"}, {Severity::warning, "warning"}})

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(InterfaceFacts, name, address, subnet, mtu, speed)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(NetworkFacts, error, provider, adapter, addresses, fallback_cause)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RankFacts, rank, cpus, network)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Limits, locked_memory, descriptors, address_space, stack, group_memory, group_cpus)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(FolderFacts, path, file_system, writable, lock_problem, sharing)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(HostFacts, name, silence, version, system, online_cpus, rank_count, ranks,
                                   interfaces, fabric_wanted, fabric_ports, limits, cma_error, gpus, folder, variables,
                                   bad_settings, misspelt_settings)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Measurement, error, interface, latency, bandwidth, wrong_words, contended)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Pair, first, second)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LinkFacts, hosts, first, second)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Finding, severity, check, subject, problem, advice)

}  // namespace starling::cli::doctor
