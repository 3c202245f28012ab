// Whether to use a fabric, and which of the providers and domains that libfabric offers.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "transport/address.hpp"

namespace starling::transport::fabric {

/// Whether the kernel knows of a device that a provider might drive. It costs far less than loading libfabric.
bool has_hardware();

/// Whether the provider for Omni-Path might be chosen. This must be known before libfabric is loaded.
bool may_use_opx();

/// Whether FI_PROVIDER asks for a provider, rather than leaving some out.
bool provider_is_named();

/// Whether a provider, such as "tcp;ofi_rxm", drives no fabric hardware.
bool is_software(std::string_view provider);

struct FabricRequirements {
  bool hardware = false;      ///< A provider that runs over sockets or shared memory will not do.
  bool single_host = false;   ///< No rank is on another host.
  bool within_hosts = false;  ///< Ranks on one host use the fabric too.
};

struct ProviderInfo {
  std::string provider;  ///< Such as "verbs;ofi_rxm".
  std::string domain;
  std::optional<IpAddress> address;  ///< Set if the provider uses IP addresses.
};

/// Returns the index of the best candidate: hardware, then `tcp`, then others, and among equals the first address in
/// the order that choose_addresses gives. `wanted` is STARLING_INTERFACE, which may also name a domain. Throws an Error
/// if none is suitable.
std::size_t choose_provider(std::span<const ProviderInfo> candidates, FabricRequirements requirements,
                            std::span<const NetworkInterface> interfaces, std::string_view wanted);

}  // namespace starling::transport::fabric
