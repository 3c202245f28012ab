// Both ends of the TCP handshake, with the input as an attacker between them. The linker puts socket pairs in place of
// listening, accepting and connecting. Those have no addresses, so a faithful relay passes here as a direct connection.
#include "transport/tcp/handshake.hpp"

#include <sys/socket.h>

#include <array>

#include "harness.hpp"

namespace starling::fuzz {
namespace {

/// The far ends of what the stand-ins have made.
base::Descriptor listener_far_end;
std::vector<base::Descriptor> far_ends;

base::Descriptor pair_with(base::Descriptor& far_end) {
  std::array<int, 2> ends{};
  require(::socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends.data()) == 0);
  far_end = base::Descriptor(ends[1]);
  return base::Descriptor(ends[0]);
}

}  // namespace

namespace stand_in {

#define IN_PLACE_OF(mangled) asm("__wrap__ZN8starling9transport3tcp" mangled)
base::Descriptor open_listener(bool everywhere) IN_PLACE_OF("13open_listenerEb");
base::Descriptor accept_connection(int acceptor) IN_PLACE_OF("17accept_connectionEi");
base::Descriptor start_connect(const transport::IpAddress& address, std::uint16_t port)
    IN_PLACE_OF("13start_connectERKNS_3job9IpAddressEt");

base::Descriptor open_listener(bool /*everywhere*/) { return pair_with(listener_far_end); }
base::Descriptor accept_connection(int acceptor) {
  char hello = 0;
  return ::recv(acceptor, &hello, 1, 0) == 1 ? pair_with(far_ends.emplace_back()) : base::Descriptor();
}
base::Descriptor start_connect(const transport::IpAddress& /*address*/, std::uint16_t /*port*/) {
  return pair_with(far_ends.emplace_back());
}

}  // namespace stand_in

namespace {

namespace tcp = transport::tcp;

enum class Move : std::uint8_t { accept, connect, pause, repeat, send, disconnect };

class Handshakes final : tcp::Acceptor::Owner, tcp::Connector::Owner {
 public:
  Handshakes() {
    tcp::Card card = acceptor_.card();
    require(listener_far_end && card.port == 0);
    card.set_addresses({transport::IpAddress{}, transport::IpAddress{}});
    connector_.emplace(reactor_, static_cast<tcp::Connector::Owner&>(*this), job::ProcessName{7, 2}, card,
                       std::span<const transport::NetworkInterface>());
  }
  Handshakes(const Handshakes&) = delete;
  ~Handshakes() { far_ends.clear(); }

  /// Returns whether the server accepted a connection.
  bool play(Input input) {
    replies_ = input.take<std::uint8_t>();
    for (int moves = 0; !input.empty() && moves < 200; ++moves) {
      make(input.take<Move>(), input);
      reactor_.dispatch();
      record_traffic();
    }
    check();
    return connections_accepted_ > 0;
  }

 private:
  /// The bytes that have passed through one far end.
  struct Transcript {
    std::string sent;
    std::string received;
  };

  void make(Move move, Input& input) {
    if (move == Move::accept) send_to(listener_far_end, "k");
    if (move == Move::connect && connector_) connector_->try_next_address();
    if (move <= Move::pause || transcripts_.empty()) return;
    const auto pick = [&] { return input.take<std::uint8_t>() % transcripts_.size(); };
    const std::size_t which = pick();
    if (move == Move::disconnect) far_ends[which] = {};
    if (move == Move::repeat) {
      const std::string_view received = transcripts_[pick()].received;
      const std::size_t start = std::min<std::size_t>(input.take<std::uint8_t>(), received.size());
      transcripts_[which].sent += send_to(far_ends[which], received.substr(start, input.take<std::uint8_t>()));
    }
    if (move == Move::send) {
      const std::vector<std::byte> block = input.take_block(128);
      transcripts_[which].sent += send_to(far_ends[which], {reinterpret_cast<const char*>(block.data()), block.size()});
    }
  }

  void record_traffic() {
    transcripts_.resize(far_ends.size());
    for (std::size_t which = 0; which < far_ends.size(); ++which) {
      std::array<char, 256> bytes{};
      const auto buffer = std::as_writable_bytes(std::span(bytes));
      if (far_ends[which])
        transcripts_[which].received.append(bytes.data(), tcp::receive_some(far_ends[which].get(), buffer).bytes);
    }
  }

  /// The secret is never sent, and neither end accepts a connection on which anything was changed or replayed.
  void check() const {
    constexpr std::size_t hello = sizeof(tcp::Hello);
    constexpr std::size_t reply = sizeof(tcp::HelloReply);
    const auto passed = [](const Transcript& from, const Transcript& to, std::size_t size) {
      return from.received.size() >= size && to.sent.starts_with(from.received.substr(0, size));
    };
    int replies_passed = 0;
    int proofs_passed = 0;
    for (const Transcript& outgoing : transcripts_) {
      require(outgoing.received.find(bytes_of(acceptor_.card().secret)) == std::string::npos);
      for (const Transcript& incoming : transcripts_) {
        if (!passed(outgoing, incoming, hello) || !passed(incoming, outgoing, reply)) continue;
        ++replies_passed;
        proofs_passed += passed(outgoing, incoming, hello + sizeof(transport::Mac)) ? 1 : 0;
      }
    }
    require(connections_made_ <= replies_passed && connections_accepted_ <= proofs_passed &&
            connections_accepted_ <= connections_made_);
  }

  static std::string_view send_to(const base::Descriptor& socket, std::string_view bytes) {
    return bytes.substr(0, tcp::send_some(socket.get(), std::as_bytes(std::span(bytes))).bytes);
  }

  /// Two bits of the input for each reply.
  tcp::HelloStatus on_hello(job::ProcessName client) override {
    require(client == job::ProcessName{7, 2});
    return static_cast<tcp::HelloStatus>(std::exchange(replies_, replies_ / 4) % 4);
  }
  void on_accepted(job::ProcessName /*client*/, tcp::WatchedDescriptor /*socket*/) override { ++connections_accepted_; }
  void on_connected(tcp::WatchedDescriptor /*socket*/) override {
    ++connections_made_;
    connector_.reset();
  }
  void on_unreachable(const std::string& attempts) override {
    require(!attempts.empty());
    connector_.reset();
  }

  tcp::Reactor reactor_;
  tcp::Acceptor acceptor_{reactor_, *this, false, 1};
  std::optional<tcp::Connector> connector_;
  std::vector<Transcript> transcripts_;  ///< By far end.
  unsigned replies_ = 0;
  int connections_made_ = 0;
  int connections_accepted_ = 0;
};

bool run_handshake(std::string_view bytes) { return Handshakes().play(Input(bytes)); }

std::string repeat(std::uint8_t to, std::uint8_t from, std::uint8_t start = 0) {
  return bytes_of(Move::repeat, to, from, start, std::uint8_t{UINT8_MAX});
}

/// Relays a hello, its reply and then the proof.
std::string relay(std::uint8_t outgoing, std::uint8_t incoming) {
  return repeat(incoming, outgoing) + repeat(outgoing, incoming) + repeat(incoming, outgoing, sizeof(tcp::Hello));
}

Seeds handshake_seeds() {
  const std::string opening = bytes_of(std::uint8_t{0}, Move::connect, Move::accept);
  const std::string junk = bytes_of(Move::send, std::uint8_t{1}) + block_of(std::string(sizeof(tcp::Hello), 's'));
  const std::string disconnect = bytes_of(Move::disconnect, std::uint8_t{0});
  return {opening + relay(0, 1) + bytes_of(Move::accept) + repeat(2, 0) + bytes_of(Move::pause),
          opening + junk + disconnect + bytes_of(Move::accept) + relay(2, 3)};
}

const Registration handshake_harness({"tcp_handshake", run_handshake, handshake_seeds});

}  // namespace
}  // namespace starling::fuzz
