// The bytes of a TCP connection, and a fabric's packets.
#include <array>

#include "harness.hpp"
#include "transport/fabric/reorder_buffer.hpp"
#include "transport/tcp/stream_decoder.hpp"

namespace starling::fuzz {
namespace {

namespace tcp = transport::tcp;
namespace fabric = transport::fabric;

/// Everything that a decoder has delivered.
struct Delivery {
  std::string frames;
  std::array<std::vector<std::byte>, 2> registered{std::vector<std::byte>(100), std::vector<std::byte>(9000)};
  bool refused = false;

  bool operator==(const Delivery&) const = default;
};

Delivery deliver(std::string_view stream, std::size_t most_at_once) {
  static std::string frames;
  Delivery delivery;
  tcp::StreamDecoder decoder(job::Process{1});
  const std::array registrations{decoder.register_memory(delivery.registered[0]),
                                 decoder.register_memory(delivery.registered[1])};
  try {
    while (!stream.empty()) {
      const std::span<std::byte> buffer = decoder.next_buffer();
      require(!buffer.empty());
      const std::size_t size =
          stream.copy(reinterpret_cast<char*>(buffer.data()), std::min(buffer.size(), most_at_once));
      stream.remove_prefix(size);
      decoder.consume(size, [](const transport::Frame& frame) {
        require(frame.payload.size() <= tcp::largest_payload);
        frames += bytes_of(frame.kind, frame.header, frame.payload.size());
        frames.append(reinterpret_cast<const char*>(frame.payload.data()), frame.payload.size());
      });
    }
  } catch (const base::Error&) {
    delivery.refused = true;
  }
  delivery.frames = std::exchange(frames, {});
  return delivery;
}

/// However a stream is cut up, it has the same effect.
bool run_tcp_stream(std::string_view bytes) {
  Input input(bytes);
  const std::size_t piece = 1 + input.take<std::uint8_t>();
  const std::string_view stream = input.rest();
  const Delivery whole = deliver(stream, stream.size());
  require(deliver(stream, piece) == whole);
  return !whole.refused;
}

Seeds tcp_stream_seeds() {
  using Type = tcp::RecordPrefix::Type;
  const auto frame = [](std::uint32_t size) {
    return bytes_of(tcp::RecordPrefix{Type::frame, 1, size}) + std::string(size, 'f');
  };
  const auto write = [](std::uint64_t key, std::uint64_t offset, std::uint32_t size) {
    return bytes_of(tcp::RecordPrefix{Type::write, 0, size, {key, offset}}) + std::string(size, 'w');
  };
  return {"\7" + frame(0) + frame(40) + write(1, 90, 10) + bytes_of(tcp::RecordPrefix{Type::end_of_stream}),
          "\77" + frame(5000) + write(2, 0, 300) + frame(1)};
}

constexpr transport::Secret own_secret{1, 2, 3};

/// Only packets with the right MAC get in, and each sender's data come out in order, once.
bool run_fabric(std::string_view bytes) {
  constexpr int job_size = 3;
  Input input(bytes);
  const auto first = input.take<fabric::SequenceNumber>();
  std::vector<fabric::ReorderBuffer> reorder_buffers(job_size, fabric::ReorderBuffer(first));
  std::vector<fabric::SequenceNumber> due(job_size, first);
  static const fabric::Authenticator authenticator(own_secret, job_size);
  while (!input.empty()) {
    const std::vector<std::byte> block = input.take_block(fabric::largest_packet);
    std::optional<fabric::Packet> packet = authenticator.authenticate(block);
    if (!packet) return false;
    const int sender = static_cast<int>(packet->frame.sender);
    require(sender >= 0 && sender < job_size && packet->frame.payload.size() <= fabric::largest_payload);
    const bool data = packet->type == fabric::PacketType::data;
    const transport::Mac mac =
        data ? fabric::token_of(own_secret) : fabric::handshake_mac(own_secret, packet->type, sender);
    require(std::memcmp(block.data(), mac.data(), mac.size()) == 0);
    if (!data) {
      require(packet->frame.kind == 0 && packet->frame.payload.empty());
      continue;
    }
    const auto sum = [](const transport::Frame& frame) {
      return std::hash<std::string_view>()({reinterpret_cast<const char*>(frame.payload.data()), frame.payload.size()});
    };
    packet->frame.header = {packet->sequence, sum(packet->frame)};
    reorder_buffers[sender].accept(*packet, [&](const transport::Frame& frame) {
      require(frame.header[0] == due[sender]++ && frame.header[1] == sum(frame));
    });
  }
  return true;
}

Seeds fabric_seeds() {
  const auto packet = [](int sender, fabric::SequenceNumber sequence, std::uint32_t size) {
    return block_of(bytes_of(fabric::PacketPrefix{fabric::token_of(own_secret), {}, sender, sequence, 1}) +
                    std::string(size, 'p'));
  };
  const auto handshake = [](fabric::PacketType type, int sender) {
    return block_of(bytes_of(
        fabric::PacketPrefix{.mac = fabric::handshake_mac(own_secret, type, sender), .sender = sender, .type = type}));
  };
  return {bytes_of(fabric::SequenceNumber{0}) + handshake(fabric::PacketType::hello, 2) +
              handshake(fabric::PacketType::acknowledgement, 0) + packet(0, 0, 0) + packet(2, 0, 9) + packet(0, 1, 30),
          bytes_of(fabric::SequenceNumber{0xffff}) + packet(1, 1, 4) + packet(1, 0, 5) + packet(1, 0xffff, 6)};
}

const Registration tcp_stream_harness({"tcp_stream", run_tcp_stream, tcp_stream_seeds});
const Registration fabric_harness({"fabric_packets", run_fabric, fabric_seeds});

}  // namespace
}  // namespace starling::fuzz
