// The name of a port: "starling:PLACE:SECRETS:PORT:ADDRESS,...". These functions look at nothing but their arguments.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "transport/tcp/wire.hpp"

namespace starling::spawn {

/// So that it fits MPI_MAX_PORT_NAME in every ABI.
inline constexpr std::size_t longest_port_name = 255;

struct NamedPort {
  std::uint64_t place = 0;    ///< See job/place.hpp.
  transport::tcp::Card card;  ///< Its secrets and its port.
  std::vector<transport::Address> addresses;
};

/// With as many of the card's addresses as fit.
std::string port_name(const transport::tcp::Card& card, std::uint64_t place);

std::optional<NamedPort> parse_port_name(std::string_view name);

}  // namespace starling::spawn
