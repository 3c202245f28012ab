// The addresses of peers, and the order in which to try them.
#pragma once

#include <cstdint>
#include <span>

#include "job/network_interfaces.hpp"

namespace starling::transport {

using job::interface_setting;
using job::IpAddress;
using job::list_interfaces;
using job::NetworkInterface;

/// One end of a TCP connection.
struct SocketAddress {
  IpAddress address;
  std::uint16_t port = 0;

  bool operator==(const SocketAddress&) const = default;
};

bool is_own(const IpAddress& address, std::span<const NetworkInterface> own);

/// Sorts a peer's addresses. Those on one of this host's subnets go first. Those that this host has too go last, since
/// they most likely belong to a container bridge that every host has.
void order_by_reachability(std::span<IpAddress> addresses, std::span<const NetworkInterface> own);

}  // namespace starling::transport
