// What tells a process where others are: PMI's replies, ports' names, cards, and STARLING_INTERFACE.
#include <array>

#include "harness.hpp"
#include "job/pmi_wire.hpp"
#include "spawn/port_name.hpp"

namespace starling::fuzz {
namespace {

bool run_pmi(std::string_view bytes) {
  Input input(bytes);
  const int size = 1 + input.take<std::uint8_t>();
  const std::optional<job::pmi::Response> reply = job::pmi::parse_reply(input.rest());
  if (!reply) return false;
  require(!reply->command.empty());

  const std::vector<job::HostMap::Run> runs = job::pmi::parse_mapping(reply->value, size);
  int placed = 0;
  for (const auto [host, ranks] : runs) {
    require(host >= 0 && ranks > 0 && job::HostMap(runs).host_of(job::Process{placed}) == host);
    placed += ranks;
  }
  require(runs.empty() || placed == size);

  std::vector<std::byte> value;
  const job::pmi::Piece piece = job::pmi::decode_piece(reply->value, value);
  if (piece == job::pmi::Piece::last && reply->value.size() <= job::pmi::longest_piece) {
    require(job::pmi::encode_pieces(value) == std::vector{std::string(reply->value)});
  }
  return true;
}

Seeds pmi_seeds() {
  return {"\11cmd=get_result rc=0 value=(vector,(0,2,4),(2,1,3))",
          "\77cmd=get_result value=(vector,[0,[(1,2,1)]x2]x3,4)", "\1rc=0 cmd=get_result value=z00ff17",
          "\1cmd=my_kvsname kvsname=kvs_1 appnum=-1 rc=-1"};
}

const std::array<transport::NetworkInterface, 3>& pretended_interfaces() {
  const auto address = [](const char* text) {
    return transport::IpAddress::parse(text).value_or(transport::IpAddress{});
  };
  static const std::array<transport::NetworkInterface, 3> interfaces{
      {{"lo", transport::IpAddress::loopback(), 104, true},
       {"eth0", address("192.0.2.7"), 120},
       {"ib0", address("2001:db8::7"), 64}}};
  return interfaces;
}

/// The card's port name is within the length limit, and parses back to the card, with as many addresses as fitted.
void require_round_trip(const transport::tcp::Card& card) {
  const std::string name = spawn::port_name(card);
  const std::optional<transport::tcp::Card> parsed = spawn::parse_port_name(name);
  require(name.size() <= spawn::longest_port_name && parsed.has_value());
  if (!parsed) return;
  require(parsed->network_namespace == card.network_namespace && parsed->port == card.port &&
          parsed->secret == card.secret);
  for (const transport::IpAddress& address : parsed->list_addresses()) {
    require(std::ranges::count(card.addresses, address) > 0);
  }
}

bool run_port_name(std::string_view name) {
  const std::optional<transport::tcp::Card> card = spawn::parse_port_name(name);
  if (!card) return false;
  require(card->address_count > 0 && card->address_count <= card->addresses.size());
  require_round_trip(*card);
  return true;
}

Seeds port_name_seeds() {
  const std::string start = "starling:18446744073709551615:" + std::string(16, 'a') + std::string(16, '7');
  return {start + ":4000:127.0.0.1", start + ":65535:192.0.2.9,2001:db8::1,::ffff:198.51.100.1"};
}

/// A card is a fixed structure, of which only the addresses are interpreted.
bool run_card(std::string_view bytes) {
  const auto card = Input(bytes).take<transport::tcp::Card>();
  if (card.address_count == 0 || card.address_count > card.addresses.size()) return false;
  std::vector addresses = card.list_addresses();
  transport::order_by_reachability(addresses, pretended_interfaces());
  require(std::is_permutation(addresses.begin(), addresses.end(), card.addresses.begin()));
  for (const transport::IpAddress& address : addresses) require(transport::IpAddress::parse(address.text()) == address);
  require_round_trip(card);
  return true;
}

Seeds card_seeds() {
  transport::tcp::Card card{.port = 4000, .address_count = 12, .network_namespace = UINT64_MAX};
  std::ranges::transform(pretended_interfaces(), card.addresses.begin(), &transport::NetworkInterface::address);
  return {bytes_of(card)};
}

bool run_interfaces(std::string_view wanted) {
  const std::vector<transport::IpAddress> chosen = job::choose_addresses(pretended_interfaces(), wanted);
  require(!chosen.empty());
  for (const transport::IpAddress& address : chosen) {
    require(std::ranges::count(chosen, address) == 1);
    require(std::ranges::count(pretended_interfaces(), address, &transport::NetworkInterface::address) == 1);
  }
  return true;
}

Seeds interface_seeds() { return {"ib0, eth0", "192.0.2.0/24,2001:db8::/32", "127.0.0.1"}; }

const Registration pmi_harness({"pmi_reply", run_pmi, pmi_seeds});
const Registration port_harness({"port_name", run_port_name, port_name_seeds});
const Registration card_harness({"address_card", run_card, card_seeds});
const Registration interface_harness({"interface_list", run_interfaces, interface_seeds});

}  // namespace
}  // namespace starling::fuzz
