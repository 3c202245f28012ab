#include "transport/fabric/provider_choice.hpp"

#include <glob.h>

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <tuple>

#include "base/error.hpp"
#include "base/system_file.hpp"

namespace starling::transport::fabric {
namespace {

const base::Setting<bool, 2> fabric_off_setting{"STARLING_FABRIC",
                                                {"auto", "off"},
                                                "With `off`, `STARLING_TRANSPORT=auto` uses TCP between hosts whatever "
                                                "hardware they have, and does not warn of it.",
                                                base::SettingScope::job};

enum class ProviderClass : std::uint8_t { hardware, tcp, datagrams_on_hardware, other_software };

ProviderClass class_of(const ProviderInfo& candidate) {
  std::string_view layers = candidate.provider;
  const std::string_view core = base::take_field(layers, ';');
  if (core == "tcp") return ProviderClass::tcp;
  if (is_software(core)) return ProviderClass::other_software;
  return layers == "ofi_rxd" ? ProviderClass::datagrams_on_hardware : ProviderClass::hardware;
}

bool is_listed(std::string_view name, std::string_view list) {
  while (!list.empty()) {
    if (base::take_field(list, ',') == name) return true;
  }
  return false;
}

std::string describe_providers(std::span<const ProviderInfo> candidates) {
  std::string text;
  for (const ProviderInfo& candidate : candidates) {
    const std::string item = base::format("{} on {}", candidate.provider, candidate.domain);
    if (text.find(item) == std::string::npos) text += (text.empty() ? "" : ", ") + item;
  }
  return text;
}

/// Adapters on different subnets may be on separate rails, between which nothing routes.
bool are_interchangeable(const ProviderInfo& one, const ProviderInfo& other,
                         std::span<const NetworkInterface> interfaces) {
  if (std::tie(one.provider, one.fabric, one.ethernet, one.speed) !=
      std::tie(other.provider, other.fabric, other.ethernet, other.speed)) {
    return false;
  }
  if (!one.address || !other.address) return one.address == other.address;
  const auto interface = std::ranges::find(interfaces, *one.address, &NetworkInterface::address);
  return interface != interfaces.end() && is_on_subnet(*other.address, *interface);
}

bool any_file_matches(const char* pattern) {
  glob_t found{};
  const bool any = ::glob(pattern, GLOB_BRACE | GLOB_NOSORT, nullptr, &found) == 0;
  ::globfree(&found);
  return any;
}

}  // namespace

bool is_switched_off() { return fabric_off_setting.read(); }

bool has_hardware() { return any_file_matches("/sys/class/{infiniband,cxi}/*"); }

bool may_use_opx() {
  if (provider_is_named()) return is_listed("opx", std::getenv("FI_PROVIDER"));
  return any_file_matches("/sys/class/infiniband/hfi1_*");
}

bool provider_is_named() {
  const char* providers = std::getenv("FI_PROVIDER");
  return providers && *providers != '\0' && *providers != '^';
}

bool is_software(std::string_view provider) {
  return is_listed(base::take_field(provider, ';'), "net,shm,sm2,sockets,tcp,udp");
}

std::vector<std::size_t> rank_providers(std::span<const ProviderInfo> candidates, FabricRequirements requirements,
                                        std::span<const NetworkInterface> interfaces, std::string_view wanted) {
  const std::string_view preferred = wanted.starts_with('^') ? "" : wanted;
  // Providers over sockets name their domains after interfaces, and a hardware provider may use the same interfaces. So
  // only a hardware domain is matched by name.
  const auto is_named = [&](const ProviderInfo& candidate) {
    return class_of(candidate) == ProviderClass::hardware && is_listed(candidate.domain, preferred);
  };
  const bool by_name = std::ranges::any_of(candidates, is_named);
  const std::vector<IpAddress> addresses = choose_addresses(interfaces, by_name ? "" : wanted);

  // Returns nullopt if the candidate is unsuitable. Otherwise a lower number is better.
  const auto preference_of = [&](const ProviderInfo& candidate) -> std::optional<std::ptrdiff_t> {
    const ProviderClass provider_class = class_of(candidate);
    const bool software = is_software(candidate.provider);
    if (provider_class != ProviderClass::hardware && requirements.hardware) return std::nullopt;
    if (software && requirements.single_host) {
      return candidate.address == IpAddress::loopback() ? std::optional<std::ptrdiff_t>(0) : std::nullopt;
    }
    if (by_name && !is_named(candidate)) return std::nullopt;
    if (!candidate.address) return software ? std::nullopt : std::optional<std::ptrdiff_t>(0);
    const auto found = std::ranges::find(addresses, *candidate.address);
    if (found == addresses.end()) return std::nullopt;
    return found - addresses.begin();
  };

  // libfabric lists verbs before cxi, but on a host that has both, verbs drives a card for management or storage.
  const auto place_of = [&](const ProviderInfo& candidate) -> std::ptrdiff_t {
    if (candidate.provider == "cxi") return -1;
    return std::ranges::find(candidates, candidate.provider, &ProviderInfo::provider) - candidates.begin();
  };
  const auto sort_key = [&](std::size_t index) {
    const ProviderInfo& candidate = candidates[index];
    const std::ptrdiff_t preference = preference_of(candidate).value_or(0);
    // Of an interface that runs over sockets, only the address tells whether it leads to other hosts.
    const bool by_link = preferred.empty() && !is_software(candidate.provider);
    return std::tuple(class_of(candidate), place_of(candidate), by_link && candidate.ethernet,
                      by_link ? ~candidate.speed : 0, preference, index);
  };

  std::vector<std::size_t> suitable;
  for (std::size_t index = 0; index < candidates.size(); ++index) {
    if (preference_of(candidates[index])) suitable.push_back(index);
  }
  if (suitable.empty()) {
    fail(ErrorClass::other, "libfabric offers nothing that reaches the other ranks{}: it has {}",
         requirements.hardware ? " (verbs needs an active port with an IP address that STARLING_INTERFACE allows)" : "",
         describe_providers(candidates));
  }
  std::ranges::sort(suitable, {}, sort_key);
  std::vector<std::size_t> ranked;
  for (const std::size_t index : suitable) {
    const auto is_same = [&](std::size_t other) {
      return candidates[other].provider == candidates[index].provider &&
             candidates[other].domain == candidates[index].domain;
    };
    // A rank that moved to another subnet alone might not reach the others, and nothing would say so.
    const ProviderInfo& candidate = candidates[index];
    const auto best =
        std::ranges::find(ranked, candidate.provider, [&](std::size_t other) { return candidates[other].provider; });
    const bool is_wanted = by_name || (!preferred.empty() && candidate.address);
    if (best != ranked.end() && !is_wanted && !are_interchangeable(candidates[*best], candidate, interfaces)) continue;
    if (std::ranges::none_of(ranked, is_same)) ranked.push_back(index);
  }
  return ranked;
}

void prefer_near_adapter(std::vector<std::size_t>& ranked, std::span<const ProviderInfo> candidates,
                         std::span<const NetworkInterface> interfaces, int index_on_host) {
  const ProviderInfo& best = candidates[ranked.front()];
  if (best.device.empty() || is_software(best.provider)) return;
  std::vector<std::size_t> equals{ranked.front()};
  for (const std::size_t index : ranked) {
    const auto is_same_device = [&](std::size_t other) { return candidates[other].device == candidates[index].device; };
    if (are_interchangeable(best, candidates[index], interfaces) && !candidates[index].device.empty() &&
        std::ranges::none_of(equals, is_same_device)) {
      equals.push_back(index);
    }
  }
  const std::size_t adapters = equals.size();
  const auto distance_of = [&](std::size_t index) { return candidates[index].distance; };
  const int least = distance_of(std::ranges::min(equals, {}, distance_of));
  std::erase_if(equals, [&](std::size_t index) { return distance_of(index) != least; });

  // The ranks that are near these adapters may be consecutive, or dealt to the packages in turn. The second term shifts
  // the turn now and then, so that it does not stay in step with such a deal.
  const auto index = static_cast<std::size_t>(index_on_host);
  const std::size_t turn = index + index / std::lcm(adapters / equals.size(), equals.size());
  const auto own = std::ranges::find(ranked, equals[turn % equals.size()]);
  std::rotate(ranked.begin(), own, own + 1);
}

}  // namespace starling::transport::fabric
