#include "job/slurm_network.hpp"

#include <netdb.h>
#include <sys/socket.h>

#include <array>
#include <memory>

#include "base/host_name.hpp"
#include "job/environment.hpp"

namespace starling::job {
namespace {

std::string address_of_srun() {
  const std::string_view address = text_in("SLURM_LAUNCH_NODE_IPADDR");
  return std::string(address == "0.0.0.0" || address == "::" ? "" : address);
}

/// Connecting a datagram socket chooses a route and sends nothing, so any port will do.
bool find_source_address(const std::string& destination, std::array<char, NI_MAXHOST>& source) {
  addrinfo hints{};
  hints.ai_flags = AI_NUMERICHOST;
  addrinfo* found = nullptr;
  if (::getaddrinfo(destination.c_str(), "9", &hints, &found) != 0) return false;
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(found, ::freeaddrinfo);
  const base::Descriptor socket(::socket(found->ai_family, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  sockaddr_storage storage{};
  auto* own = reinterpret_cast<sockaddr*>(&storage);
  socklen_t size = sizeof storage;
  return ::connect(socket.get(), found->ai_addr, found->ai_addrlen) == 0 &&
         ::getsockname(socket.get(), own, &size) == 0 &&
         ::getnameinfo(own, size, source.data(), source.size(), nullptr, 0, NI_NUMERICHOST) == 0;
}

}  // namespace

std::string address_towards_srun() {
  std::array<char, NI_MAXHOST> text{};
  return find_source_address(address_of_srun(), text) ? text.data() : base::host_name();
}

Invitation as_seen_by_this_task(Invitation invitation) {
  const bool loopback = invitation.host.starts_with("127.") || invitation.host == "::1";
  if (loopback && !address_of_srun().empty()) invitation.host = address_of_srun();
  return invitation;
}

}  // namespace starling::job
