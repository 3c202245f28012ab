#include "job/network_interfaces.hpp"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <memory>
#include <optional>

#include "base/error.hpp"
#include "base/foreign_settings.hpp"
#include "base/system_file.hpp"
#include "job/environment.hpp"

namespace starling::job {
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

/// Returns the name of the variable in which the user has chosen the interfaces.
std::string interface_variable() {
  const auto stand_in = base::stand_in_for(interface_setting.name, ::getenv);
  return stand_in && text_in(interface_setting.name).empty() ? stand_in->name : interface_setting.name;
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
    fail(ErrorClass::arg, "{} has \"{}/{}\", but a prefix length is from 0 to {}", interface_variable(), text, item,
         longest);
  }
  return share_prefix(interface.address, *address, 128 - longest + length);
}

std::vector<std::string_view> items_of(std::string_view list) {
  std::vector<std::string_view> items;
  while (!list.empty()) {
    std::string_view item = base::take_field(list, ',');
    item.remove_prefix(std::min(item.find_first_not_of(' '), item.size()));
    items.push_back(item.substr(0, item.find_last_not_of(' ') + 1));
  }
  return items;
}

/// The result is empty if `wanted` leaves no address.
std::vector<IpAddress> allowed_addresses(std::span<const NetworkInterface> interfaces, std::string_view wanted) {
  const bool excludes = wanted.starts_with('^');
  const std::vector<std::string_view> items = items_of(wanted.substr(excludes ? 1 : 0));
  std::vector<IpAddress> addresses;
  const auto add_if = [&](auto suitable) {
    for (const NetworkInterface& interface : interfaces) {
      const auto matches = [&](std::string_view item) { return matches_item(interface, item); };
      if (!suitable(interface) || (excludes && std::ranges::any_of(items, matches))) continue;
      if (std::ranges::count(addresses, interface.address) == 0) addresses.push_back(interface.address);
    }
  };
  if (!excludes && !items.empty()) {
    for (const std::string_view item : items) {
      add_if([item](const NetworkInterface& interface) { return matches_item(interface, item); });
    }
    return addresses;
  }
  add_if([](const NetworkInterface& interface) { return !interface.loopback && !is_virtual_bridge(interface); });
  add_if(is_virtual_bridge);
  // A host with only a loopback interface can only be in a job whose other hosts are aliases of itself.
  if (addresses.empty()) addresses.push_back(IpAddress::loopback());
  return addresses;
}

std::vector<IpAddress> addresses_of(const std::string& host) {
  addrinfo* first = nullptr;
  if (host.empty() || ::getaddrinfo(host.c_str(), nullptr, nullptr, &first) != 0) return {};
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(first, ::freeaddrinfo);
  std::vector<IpAddress> addresses;
  for (const addrinfo* entry = first; entry; entry = entry->ai_next) {
    if (const std::optional<IpAddress> address = IpAddress::of(*entry->ai_addr)) addresses.push_back(*address);
  }
  return addresses;
}

}  // namespace

bool interface_setting_is_foreign() { return interface_variable() != interface_setting.name; }

const base::TextSetting interface_setting{
    "STARLING_INTERFACE",
    {"interfaces, addresses or subnets"},
    "Where other hosts are to reach this one, in order of preference, as in `ib0,10.1.0.0/16`, or after a `^` where "
    "they must not. Anywhere, if it is unset. `mpiexec -iface` sets it."};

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
  std::vector<IpAddress> addresses = allowed_addresses(interfaces, wanted);
  if (addresses.empty()) {
    std::string known;
    for (const NetworkInterface& interface : interfaces) {
      known += base::format("{}{} ({})", known.empty() ? "" : ", ", interface.name, interface.address.text());
    }
    fail(ErrorClass::arg, "{} is \"{}\", but this host's interfaces are: {}", interface_variable(), wanted, known);
  }
  return addresses;
}

bool is_on_subnet(const IpAddress& address, const NetworkInterface& interface) {
  return share_prefix(interface.address, address, interface.prefix_length);
}

bool restricts_addresses(std::string_view wanted) {
  return !wanted.empty() && !allowed_addresses(list_interfaces(), wanted).empty();
}

std::string control_address(std::string_view wanted, const std::string& usual) {
  if (!restricts_addresses(wanted)) return usual;
  const std::vector<IpAddress> allowed = choose_addresses(list_interfaces(), wanted);
  // A caller tries all the addresses of a name, so it is given one that is allowed.
  const auto found = std::ranges::find_first_of(allowed, addresses_of(usual));
  return (found == allowed.end() ? allowed.front() : *found).text();
}

std::string control_addresses(std::string_view wanted) {
  constexpr std::size_t most_addresses = 8;
  std::vector<IpAddress> addresses = choose_addresses(list_interfaces(), restricts_addresses(wanted) ? wanted : "");
  addresses.resize(std::min(addresses.size(), most_addresses));
  std::string text;
  for (const IpAddress& address : addresses) text += base::format("{}{}", text.empty() ? "" : ",", address.text());
  return text;
}

}  // namespace starling::job
