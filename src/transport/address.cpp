#include "transport/address.hpp"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <net/if.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <map>
#include <memory>
#include <optional>

#include "base/error.hpp"
#include "base/system_file.hpp"

namespace starling::transport {
namespace {

constexpr std::array<std::uint8_t, 12> ipv4_prefix{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff};
constexpr int ipv4_prefix_length = 96;

IpAddress from_ipv4(const in_addr& ipv4) {
  IpAddress address;
  std::memcpy(std::ranges::copy(ipv4_prefix, address.bytes.data()).out, &ipv4, sizeof ipv4);
  return address;
}

IpAddress from_socket_address(const sockaddr* generic, int family) {
  if (family == AF_INET) return from_ipv4(reinterpret_cast<const sockaddr_in*>(generic)->sin_addr);
  return std::bit_cast<IpAddress>(reinterpret_cast<const sockaddr_in6*>(generic)->sin6_addr);
}

bool share_prefix(const IpAddress& one, const IpAddress& other, int length) {
  for (int bit = 0; bit < length; ++bit) {
    if ((one.bytes[bit / 8] ^ other.bytes[bit / 8]) & 0x80 >> bit % 8) return false;
  }
  return true;
}

/// The bridges that container engines and hypervisors make seldom lead to another host.
bool is_virtual_bridge(const NetworkInterface& interface) {
  constexpr std::array<std::string_view, 6> prefixes{"docker", "br-", "virbr", "cni", "podman", "lxcbr"};
  return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return interface.name.starts_with(prefix); });
}

/// Whether an item of STARLING_INTERFACE is this interface's name, its address, or a subnet that contains it.
bool matches_item(const NetworkInterface& interface, std::string_view item) {
  if (interface.name == item) return true;
  const std::string_view text = base::take_field(item, '/');
  const std::optional<IpAddress> address = IpAddress::parse(text);
  if (!address) return false;
  const int longest = address->is_ipv4() ? 32 : 128;
  const int length = item.empty() ? longest : base::parse_number<int>(item).value_or(-1);
  if (length < 0 || length > longest) {
    fail(ErrorClass::arg, "STARLING_INTERFACE has \"{}/{}\", but a prefix length is from 0 to {}", text, item, longest);
  }
  return share_prefix(interface.address, *address, 128 - longest + length);
}

}  // namespace

IpAddress IpAddress::loopback() { return from_ipv4({htonl(INADDR_LOOPBACK)}); }

std::optional<IpAddress> IpAddress::parse(std::string_view text) {
  const std::string terminated(text);
  if (in_addr ipv4{}; ::inet_pton(AF_INET, terminated.c_str(), &ipv4) == 1) return from_ipv4(ipv4);
  if (IpAddress address; ::inet_pton(AF_INET6, terminated.c_str(), address.bytes.data()) == 1) return address;
  return std::nullopt;
}

std::optional<IpAddress> IpAddress::of(const sockaddr& generic) {
  if (generic.sa_family != AF_INET && generic.sa_family != AF_INET6) return std::nullopt;
  return from_socket_address(&generic, generic.sa_family);
}

bool IpAddress::is_ipv4() const { return std::equal(ipv4_prefix.begin(), ipv4_prefix.end(), bytes.begin()); }

std::string IpAddress::text() const {
  std::array<char, INET6_ADDRSTRLEN> text{};
  return is_ipv4() ? ::inet_ntop(AF_INET, &bytes[ipv4_prefix.size()], text.data(), text.size())
                   : ::inet_ntop(AF_INET6, bytes.data(), text.data(), text.size());
}

socklen_t IpAddress::to_socket_address(std::uint16_t port, sockaddr_storage& storage) const {
  const auto store = [&](auto address) {
    std::memcpy(&storage, &address, sizeof address);
    return socklen_t{sizeof address};
  };
  if (!is_ipv4()) return store(sockaddr_in6{AF_INET6, htons(port), 0, std::bit_cast<in6_addr>(bytes), 0});
  in_addr ipv4{};
  std::memcpy(&ipv4, &bytes[ipv4_prefix.size()], sizeof ipv4);
  return store(sockaddr_in{AF_INET, htons(port), ipv4, {}});
}

std::vector<NetworkInterface> list_interfaces() {
  ifaddrs* first = nullptr;
  base::checked(::getifaddrs(&first), "list the network interfaces");
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner(first, ::freeifaddrs);
  std::vector<NetworkInterface> interfaces;
  for (const ifaddrs* entry = first; entry; entry = entry->ifa_next) {
    const int family = entry->ifa_addr && entry->ifa_netmask ? entry->ifa_addr->sa_family : AF_UNSPEC;
    if ((family != AF_INET && family != AF_INET6) || !(entry->ifa_flags & IFF_UP)) continue;
    const IpAddress address = from_socket_address(entry->ifa_addr, family);
    if (share_prefix(address, IpAddress{{0xfe, 0x80}}, 10)) continue;
    const IpAddress mask = from_socket_address(entry->ifa_netmask, family);
    int length = family == AF_INET ? ipv4_prefix_length : 0;
    for (int byte = length / 8; byte < 16; ++byte) length += std::popcount(mask.bytes[byte]);
    interfaces.push_back({entry->ifa_name, address, length, (entry->ifa_flags & IFF_LOOPBACK) != 0});
  }
  return interfaces;
}

std::vector<IpAddress> choose_addresses(std::span<const NetworkInterface> interfaces, std::string_view wanted) {
  std::vector<IpAddress> addresses;
  const auto add_if = [&](auto suitable) {
    for (const NetworkInterface& interface : interfaces) {
      if (suitable(interface) && std::ranges::count(addresses, interface.address) == 0) {
        addresses.push_back(interface.address);
      }
    }
  };
  if (wanted.empty()) {
    add_if([](const NetworkInterface& interface) { return !interface.loopback && !is_virtual_bridge(interface); });
    add_if(is_virtual_bridge);
    // A host with only a loopback interface can only be in a job whose other hosts are aliases of itself.
    if (addresses.empty()) addresses.push_back(IpAddress::loopback());
    return addresses;
  }

  for (std::string_view rest = wanted; !rest.empty();) {
    std::string_view item = base::take_field(rest, ',');
    item.remove_prefix(std::min(item.find_first_not_of(' '), item.size()));
    item = item.substr(0, item.find_last_not_of(' ') + 1);
    add_if([&](const NetworkInterface& interface) { return matches_item(interface, item); });
  }
  if (addresses.empty()) {
    std::string known;
    for (const NetworkInterface& interface : interfaces) {
      known += base::format("{}{} ({})", known.empty() ? "" : ", ", interface.name, interface.address.text());
    }
    fail(ErrorClass::arg, "STARLING_INTERFACE is \"{}\", but this host's interfaces are: {}", wanted, known);
  }
  return addresses;
}

bool is_on_subnet(const IpAddress& address, const NetworkInterface& interface) {
  return share_prefix(interface.address, address, interface.prefix_length);
}

bool is_own(const IpAddress& address, std::span<const NetworkInterface> own) {
  return std::ranges::count(own, address, &NetworkInterface::address) > 0;
}

void order_by_reachability(std::span<IpAddress> addresses, std::span<const NetworkInterface> own) {
  const auto tier_of = [&](const IpAddress& address) {
    if (is_own(address, own)) return 2;
    const auto reaches = [&](const NetworkInterface& ours) { return is_on_subnet(address, ours); };
    return std::ranges::any_of(own, reaches) ? 0 : 1;
  };
  std::multimap<int, IpAddress> tiers;  // A multimap keeps the peer's own order within each tier.
  for (const IpAddress& address : addresses) tiers.emplace(tier_of(address), address);
  std::ranges::transform(tiers, addresses.begin(), [](const auto& entry) { return entry.second; });
}

}  // namespace starling::transport
