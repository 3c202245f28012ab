// This host's IP addresses, and which of them other hosts are told. Ranks and daemons choose alike.
#pragma once

#include <sys/socket.h>

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/setting.hpp"

namespace starling::job {

extern const base::TextSetting interface_setting;

/// Whether the setting has its value from another MPI's variable.
bool interface_setting_is_foreign();

/// An IPv6 address, or an IPv4 address in its IPv4-mapped form.
struct IpAddress {
  std::array<std::uint8_t, 16> bytes{};

  static IpAddress loopback();
  /// Returns nullopt unless the text is an IPv4 or IPv6 address.
  static std::optional<IpAddress> parse(std::string_view text);
  /// Returns nullopt unless the family is AF_INET or AF_INET6.
  static std::optional<IpAddress> of(const sockaddr& generic);
  [[nodiscard]] bool is_ipv4() const;
  [[nodiscard]] std::string text() const;

  /// Fills `storage` and returns the length used.
  socklen_t to_socket_address(std::uint16_t port, sockaddr_storage& storage) const;

  bool operator==(const IpAddress&) const = default;
};

/// One address of one of this host's interfaces.
struct NetworkInterface {
  std::string name;
  IpAddress address;
  int prefix_length;  ///< In bits of the 128-bit form, also for IPv4.
  bool loopback = false;
};

/// Lists the interfaces that are up. IPv6 link-local addresses are left out, since other hosts cannot use them.
std::vector<NetworkInterface> list_interfaces();

bool is_on_subnet(const IpAddress& address, const NetworkInterface& interface);

/// Chooses the addresses to publish to other hosts. `wanted` is empty for all, lists names and subnets such as
/// "ib0,10.1.0.0/16" in order of preference, or after a "^" lists those to avoid. Throws an Error if none is left.
std::vector<IpAddress> choose_addresses(std::span<const NetworkInterface> interfaces, std::string_view wanted);

/// Whether `wanted` is a restriction that leaves this host an address. It may name only a fabric's domains instead.
bool restricts_addresses(std::string_view wanted);

/// Returns where a control socket is to be called. That is `usual`, a name or an address of this host, unless `wanted`
/// rules it out and allows another.
std::string control_address(std::string_view wanted, const std::string& usual);

/// Returns the first few such addresses, with commas between them, for a caller whose network is not known.
std::string control_addresses(std::string_view wanted);

}  // namespace starling::job
