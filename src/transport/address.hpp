// IP addresses: which of this host's to publish, and the order in which to try a peer's.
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

namespace starling::transport {

inline const base::TextSetting interface_setting{"STARLING_INTERFACE",
                                                 {"interfaces, addresses or subnets"},
                                                 "Where other hosts are to reach this one, in order of preference, as "
                                                 "in `ib0,10.1.0.0/16`. Anywhere, if it is unset."};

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

/// One end of a TCP connection.
struct SocketAddress {
  IpAddress address;
  std::uint16_t port = 0;

  bool operator==(const SocketAddress&) const = default;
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

/// Chooses the addresses to publish to other hosts. `wanted` is empty for all, or lists names and subnets such as
/// "ib0,10.1.0.0/16" in order of preference. Throws an Error if nothing matches.
std::vector<IpAddress> choose_addresses(std::span<const NetworkInterface> interfaces, std::string_view wanted);

bool is_on_subnet(const IpAddress& address, const NetworkInterface& interface);
bool is_own(const IpAddress& address, std::span<const NetworkInterface> own);

/// Sorts a peer's addresses. Those on one of this host's subnets go first. Those that this host has too go last, since
/// they most likely belong to a container bridge that every host has.
void order_by_reachability(std::span<IpAddress> addresses, std::span<const NetworkInterface> own);

}  // namespace starling::transport
