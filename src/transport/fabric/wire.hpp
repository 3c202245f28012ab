// The fabric's wire format. It uses the hosts' byte order, which must be the same on all of them.
//
// Each rank publishes a Card through its launcher, so only the job's ranks can read it. Every packet is a PacketPrefix
// and a payload, and starts with a MAC under the secret on its receiver's card:
//
//   hello             The MAC covers the type and the sender. The packet only asks for an acknowledgement.
//   acknowledgement   The MAC covers the same. The packet confirms a hello or an acknowledgement from its receiver.
//   data              The MAC covers only the type, so it is computed once. It is called the receiver's token.
//
// Whoever has the token can send as any rank. So the token is sent to an address only after an acknowledgement has
// shown that packets to that address reach the right process. A link opens only once in a job, so no nonce is needed,
// and a replayed hello or acknowledgement has no effect.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>

#include "transport/address.hpp"
#include "transport/frame.hpp"
#include "transport/network.hpp"
#include "transport/secret.hpp"

namespace starling::transport::fabric {

struct Card {
  NetworkKind kind = NetworkKind::fabric;
  Secret secret{};
  std::array<char, 44> provider{};  ///< This and `host` are null-terminated unless they are full.
  std::array<char, 64> host{};
  std::uint64_t network_namespace = 0;              ///< See job/network_namespace.hpp.
  IpAddress ip_address;                             ///< All zeros if the provider has none.
  std::uint64_t reaches_device_memory = 0;          ///< Whether the endpoint has FI_HMEM.
  alignas(8) std::array<std::byte, 128> address{};  ///< In the provider's own format.
};
static_assert(sizeof(Card) == 288);

enum class PacketType : std::uint8_t { data, hello, acknowledgement };

/// Counts the data packets from one sender to one receiver, and wraps.
using SequenceNumber = std::uint16_t;

/// With 16 bytes of payload, this is what tcp and psm3 inject. The completion gives the payload's size.
struct PacketPrefix {
  Mac mac{};
  FrameHeader header{};
  std::int32_t sender = 0;
  SequenceNumber sequence = 0;
  FrameKind kind = 0;  ///< Zero for a link's own control packets.
  PacketType type = PacketType::data;
};
static_assert(sizeof(PacketPrefix) == 48);

/// The largest packet, in bytes. ofi_rxm sends up to this size in one piece.
inline constexpr std::uint32_t largest_packet = 16 * 1024;
inline constexpr std::uint32_t largest_payload = largest_packet - 64;

struct Packet {
  SequenceNumber sequence;
  Frame frame;  ///< Only its sender is set, unless the type is `data`.
  PacketType type = PacketType::data;
};

/// Both take the receiver's secret.
Mac token_of(const Secret& secret);
Mac handshake_mac(const Secret& secret, PacketType type, int sender);

/// Checks the packets that come to one rank.
class Authenticator {
 public:
  Authenticator(const Secret& secret, int job_size) : secret_(secret), token_(token_of(secret)), job_size_(job_size) {}

  /// Returns nullopt unless the bytes start with the right MAC. Throws an Error if they do, but the rest is not a valid
  /// packet of this job.
  [[nodiscard]] std::optional<Packet> authenticate(std::span<const std::byte> bytes) const;

 private:
  Secret secret_;
  Mac token_;
  int job_size_;
};

}  // namespace starling::transport::fabric
