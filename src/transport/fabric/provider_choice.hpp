// Whether to use a fabric, and which of the providers and domains that libfabric offers.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "transport/address.hpp"

namespace starling::transport::fabric {

/// Reads STARLING_FABRIC.
bool is_switched_off();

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
  bool ethernet = false;
  std::size_t speed = 0;  ///< In bits a second, or zero if the provider does not say.
  std::string fabric{};   ///< Domains can reach each other only if this is the same.
  std::string device{};   ///< The kernel's name for the adapter, which may have several domains. It may be empty.
  int distance = 0;       ///< From this process's CPUs.
};

/// Returns the indices of the suitable candidates, from the best down, with each provider's domain only once. Throws an
/// Error if there is none. The candidates are in libfabric's order. `wanted` is STARLING_INTERFACE, which may also name
/// a domain.
///
/// Hardware comes first, then `tcp`, then the others, and within each of those the providers keep libfabric's order.
/// One provider's domains are in the order that `wanted` gives, and otherwise InfiniBand and faster links come first.
/// Those that might not reach the same hosts as its best one are left out, unless `wanted` lists them.
std::vector<std::size_t> rank_providers(std::span<const ProviderInfo> candidates, FabricRequirements requirements,
                                        std::span<const NetworkInterface> interfaces, std::string_view wanted);

/// Moves this rank's own adapter to the front of a ranking. That is one of the nearest among those that are as good as
/// the first, and reach the same hosts. Ranks for which the same ones are nearest take turns.
void prefer_near_adapter(std::vector<std::size_t>& ranked, std::span<const ProviderInfo> candidates,
                         std::span<const NetworkInterface> interfaces, int index_on_host);

}  // namespace starling::transport::fabric
