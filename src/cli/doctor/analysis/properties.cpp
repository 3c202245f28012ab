#include "cli/doctor/analysis/properties.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "cli/doctor/analysis/folding.hpp"
#include "cli/report/wording.hpp"

namespace starling::cli::doctor {
namespace {

std::string decimal_text(double amount, std::string_view unit) {
  constexpr std::array prefixes{"", "k", "M", "G", "T"};
  std::size_t prefix = 0;
  for (; amount >= 999.5 && prefix + 1 < prefixes.size(); ++prefix) amount /= 1000;
  return base::format("{:.3g} {}{}", amount, prefixes[prefix], unit);
}

}  // namespace

std::string limit_text(std::uint64_t bytes) { return bytes == unlimited ? "unlimited" : bytes_text(bytes); }

std::string bandwidth_text(double bytes_a_second) { return decimal_text(bytes_a_second, "B/s"); }

std::string transport_text(const NetworkFacts& network) {
  if (!network.error.empty()) return "";
  return network.provider.empty() ? "tcp" : base::format("fabric ({})", network.provider);
}

std::string transport_of(const HostFacts& host) {
  return host.ranks.empty() ? "" : transport_text(host.ranks.front().network);
}

const InterfaceFacts* preferred_interface(const HostFacts& host) {
  if (host.ranks.empty() || host.ranks.front().network.addresses.empty()) return nullptr;
  const std::string& address = host.ranks.front().network.addresses.front();
  const auto found = std::ranges::find(host.interfaces, address, &InterfaceFacts::address);
  return found == host.interfaces.end() ? nullptr : &*found;
}

bool uses_sockets(const HostFacts& host) {
  return !transport_of(host).empty() && host.ranks.front().network.adapter.empty();
}

std::string interface_text(const InterfaceFacts& interface) {
  const std::string speed = interface.speed > 0 ? decimal_text(static_cast<double>(interface.speed), "b/s, ") : "";
  return base::format("{} ({}, {}MTU {})", interface.name, interface.subnet, speed, interface.mtu);
}

std::string binding_text(const HostFacts& host) {
  constexpr std::size_t most_shown = 6;
  std::vector<std::string> sets;
  sets.reserve(host.ranks.size());
  for (const RankFacts& rank : host.ranks) sets.push_back(ranges_text(rank.cpus));
  std::string ranks = counted(host.rank_count, "rank");
  if (sets.empty()) return ranks;
  if (std::ranges::count(sets, sets.front()) == std::ssize(sets)) {
    if (std::ssize(host.ranks.front().cpus) == host.online_cpus) {
      return base::format("{}, not bound, on {}", ranks, counted(host.online_cpus, "CPU"));
    }
    sets.resize(1);
  }
  if (sets.size() > most_shown) {
    sets.erase(sets.begin() + most_shown - 1, sets.end() - 1);
    sets[most_shown - 2] = "...";
  }
  const bool one_cpu = sets.size() == 1 && host.ranks.front().cpus.size() == 1;
  return base::format("{}, on CPU{} {} of {}", ranks, one_cpu ? "" : "s", joined(sets, " | "), host.online_cpus);
}

std::string gpus_text(const HostFacts& host) { return host.gpus.empty() ? "no driver" : joined(host.gpus, "; "); }

std::string fabric_ports_text(const HostFacts& host) {
  return host.fabric_ports.empty() ? "none" : joined(host.fabric_ports, "; ");
}

}  // namespace starling::cli::doctor
