// The checks on a packet, and the order in which packets are delivered.
#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>
#include <numeric>
#include <random>

#include "base/error.hpp"
#include "transport/fabric/reorder_buffer.hpp"

namespace starling::transport::fabric {
namespace {

using Data = std::vector<std::byte>;

constexpr Secret secret{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16};
constexpr int job_size = 4;

std::optional<Packet> authenticate(std::span<const std::byte> bytes) {
  return Authenticator(secret, job_size).authenticate(bytes);
}

Data packet_of(const PacketPrefix& prefix, std::size_t payload) {
  Data bytes(sizeof prefix + payload, std::byte{0x5a});
  std::memcpy(bytes.data(), &prefix, sizeof prefix);
  return bytes;
}

TEST(FabricPacket, IsReadBack) {
  const Data bytes = packet_of({token_of(secret), {7, 8, 9}, 3, 41, 2}, 5);
  const Packet packet = authenticate(bytes).value_or(Packet{});
  EXPECT_EQ(packet.sequence, 41U);
  EXPECT_EQ(packet.frame.sender, job::Process{3});
  EXPECT_EQ(packet.frame.kind, 2);
  EXPECT_EQ(packet.frame.header, (FrameHeader{7, 8, 9}));
  EXPECT_TRUE(std::ranges::equal(packet.frame.payload, Data(5, std::byte{0x5a})));
}

TEST(FabricPacket, IsDroppedUnreadIfAnyBitOfTheTokenIsWrongOrItIsShort) {
  const Data good = packet_of({.mac = token_of(secret), .sender = -1}, 0);
  for (std::size_t bit = 0; bit < 8 * sizeof secret; ++bit) {
    Data bytes = good;
    bytes[bit / 8] ^= std::byte{1} << bit % 8;
    EXPECT_FALSE(authenticate(bytes));
  }
  for (std::size_t size = 0; size < good.size(); ++size) EXPECT_FALSE(authenticate({good.data(), size}));
}

TEST(FabricPacket, WithTheTokenMustHaveARankAndFitAFrame) {
  const auto check = [](int sender, std::size_t size) {
    return authenticate(packet_of({.mac = token_of(secret), .sender = sender}, size)).has_value();
  };
  EXPECT_TRUE(check(job_size - 1, largest_payload));
  EXPECT_THROW(check(-1, 0), base::Error);
  EXPECT_THROW(check(job_size, 0), base::Error);
  EXPECT_THROW(check(0, largest_payload + 1), base::Error);
}

TEST(FabricPacket, AHandshakesMacIsGoodForItsOwnTypeSenderAndReceiverAlone) {
  constexpr std::array types{PacketType::data, PacketType::hello, PacketType::acknowledgement};
  for (const PacketType made_for : {PacketType::hello, PacketType::acknowledgement}) {
    for (const PacketType type : types) {
      const auto admitted = [&](const Secret& receivers, int sender) {
        return authenticate(
            packet_of({.mac = handshake_mac(receivers, made_for, 2), .sender = sender, .type = type}, 0));
      };
      EXPECT_EQ(admitted(secret, 2).has_value(), type == made_for);
      EXPECT_FALSE(admitted(secret, 3));
      EXPECT_FALSE(admitted(Secret{9}, 2));
    }
  }
}

TEST(FabricPacket, UnauthenticatedFieldsOfAHelloAreIgnored) {
  const PacketPrefix prefix{handshake_mac(secret, PacketType::hello, 2), {7}, 2, 41, 1, PacketType::hello};
  const Packet packet = authenticate(packet_of(prefix, 5)).value_or(Packet{});
  EXPECT_EQ(packet.type, PacketType::hello);
  EXPECT_EQ(packet.frame.sender, job::Process{2});
  EXPECT_EQ(packet.frame.kind, 0);
  EXPECT_TRUE(packet.frame.payload.empty());
}

TEST(FabricReorderBuffer, HandsOnEachFrameAsSoonAsAllBeforeItHaveCome) {
  constexpr std::uint32_t count = 300;
  constexpr SequenceNumber first = 0xffff - 100;  // So that the numbers wrap.
  const auto payload_of = [](std::uint32_t index) { return Data(index % 50, static_cast<std::byte>(index)); };
  for (unsigned seed = 0; seed < 20; ++seed) {
    std::vector<std::uint32_t> order(count);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::shuffle(order, std::mt19937(seed));

    ReorderBuffer reorder_buffer(first);
    std::vector<bool> come(count);
    std::uint32_t delivered = 0;
    for (const std::uint32_t index : order) {
      Data payload = payload_of(index);
      reorder_buffer.accept({static_cast<SequenceNumber>(first + index), {job::Process{1}, 1, {index}, payload}},
                            [&](const Frame& frame) {
                              EXPECT_EQ(frame.header[0], delivered);
                              EXPECT_TRUE(std::ranges::equal(frame.payload, payload_of(delivered++)));
                            });
      std::ranges::fill(payload, std::byte{0xee});
      come[index] = true;
      ASSERT_EQ(delivered, std::find(come.begin(), come.end(), false) - come.begin());
    }
  }
}

TEST(FabricReorderBuffer, RefusesARepeatAndANumberOutOfRange) {
  ReorderBuffer reorder_buffer;
  const auto accept = [&](SequenceNumber sequence) { reorder_buffer.accept({sequence, {}}, [](const Frame&) {}); };
  accept(0);
  accept(2);
  EXPECT_THROW(accept(0), base::Error);
  EXPECT_THROW(accept(2), base::Error);
  EXPECT_THROW(accept(2 + ReorderBuffer::max_distance), base::Error);
}

}  // namespace
}  // namespace starling::transport::fabric
