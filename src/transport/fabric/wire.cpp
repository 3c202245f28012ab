#include "transport/fabric/wire.hpp"

#include <cstring>

#include "base/error.hpp"

namespace starling::transport::fabric {

Mac token_of(const Secret& secret) { return mac_of(secret, "token"); }

Mac handshake_mac(const Secret& secret, PacketType type, int sender) {
  return mac_of(secret, "handshake", type, sender);
}

std::optional<Packet> Authenticator::authenticate(std::span<const std::byte> bytes) const {
  PacketPrefix prefix;
  if (bytes.size() < sizeof prefix) return std::nullopt;
  std::memcpy(&prefix, bytes.data(), sizeof prefix);
  const bool data = prefix.type == PacketType::data;
  if (!macs_equal(prefix.mac, data ? token_ : handshake_mac(secret_, prefix.type, prefix.sender))) return std::nullopt;

  if (prefix.sender < 0 || prefix.sender >= job_size_) {
    fail(ErrorClass::intern, "a packet comes from rank {}, but the job has {} ranks", prefix.sender, job_size_);
  }
  // An attacker may have changed the fields that the MAC does not cover, so they are ignored.
  if (!data) return Packet{0, {job::Process{prefix.sender}, 0, {}, {}}, prefix.type};

  const std::span<const std::byte> payload = bytes.subspan(sizeof prefix);
  if (payload.size() > largest_payload) {
    fail(ErrorClass::intern, "a packet from rank {} has {} bytes, but the limit is {}", prefix.sender, payload.size(),
         largest_payload);
  }
  return Packet{prefix.sequence, {job::Process{prefix.sender}, prefix.kind, prefix.header, payload}};
}

}  // namespace starling::transport::fabric
