// Both ends of the TCP handshake. The linker puts socket pairs in place of listening, accepting and calling.
#include "transport/tcp/handshake.hpp"

#include <sys/socket.h>

#include <array>

#include "harness.hpp"

namespace starling::fuzz {
namespace {

/// The far ends of what the stand-ins have made.
base::Descriptor knocker;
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
std::uint16_t port_of(int listener) IN_PLACE_OF("7port_ofEi");
base::Descriptor accept_caller(int listener) IN_PLACE_OF("13accept_callerEi");
base::Descriptor start_call(const transport::Address& address, std::uint16_t port)
    IN_PLACE_OF("10start_callERKNS0_7AddressEt");

base::Descriptor open_listener(bool /*everywhere*/) { return pair_with(knocker); }
std::uint16_t port_of(int /*listener*/) { return 0; }
base::Descriptor accept_caller(int listener) {
  char knock = 0;
  return ::recv(listener, &knock, 1, 0) == 1 ? pair_with(far_ends.emplace_back()) : base::Descriptor();
}
base::Descriptor start_call(const transport::Address& /*address*/, std::uint16_t /*port*/) {
  return pair_with(far_ends.emplace_back());
}

}  // namespace stand_in

namespace {

namespace tcp = transport::tcp;

enum class Move : std::uint8_t { open, say_secret, say, hang_up, pause };

class Handshakes final : tcp::Listener::Owner, tcp::Caller::Owner {
 public:
  Handshakes() { require(knocker && listener_.card().port == 0); }
  Handshakes(const Handshakes&) = delete;
  ~Handshakes() { far_ends.clear(); }

  /// Whether any connection came about. None does without the secret, and a stranger is told nothing.
  bool play(Input input, bool calling) {
    const std::array<transport::Address, 2> addresses{transport::Address::loopback(), transport::Address::loopback()};
    if (calling)
      caller_.emplace(reactor_, static_cast<tcp::Caller::Owner&>(*this), job::Name{}, listener_.card(), addresses);
    const std::string secret = bytes_of(calling ? listener_.card().answer : listener_.card().knock);
    for (int moves = 0; !input.empty() && moves < 200; ++moves) {
      const auto move = input.take<Move>();
      if (move == Move::open && caller_) caller_->try_another();
      if (move == Move::open && !calling) say(knocker, "k");
      if (move > Move::open && move < Move::pause && !far_ends.empty()) {
        const std::size_t which = input.take<std::uint8_t>() % far_ends.size();
        said_.resize(far_ends.size());
        if (move == Move::hang_up) far_ends[which] = {};
        if (move == Move::say_secret) said_[which] += say(far_ends[which], secret);
        if (move == Move::say) {
          const std::vector<std::byte> block = input.take_block(64);
          said_[which] += say(far_ends[which], {reinterpret_cast<const char*>(block.data()), block.size()});
        }
      }
      reactor_.turn();
    }
    said_.resize(far_ends.size());
    int admissible = 0;
    for (std::size_t which = 0; which < far_ends.size(); ++which) {
      const bool knows = said_[which].starts_with(secret);
      admissible += knows && said_[which].size() >= (calling ? sizeof(tcp::Answer) : sizeof(tcp::Knock)) ? 1 : 0;
      char heard = 0;
      require(calling || knows || ::recv(far_ends[which].get(), &heard, 1, 0) <= 0);
    }
    require(connections_ <= admissible);
    return connections_ > 0;
  }

 private:
  static std::string_view say(const base::Descriptor& socket, std::string_view words) {
    return words.substr(0, tcp::send_some(socket.get(), std::as_bytes(std::span(words))).bytes);
  }

  bool wants_call_from(job::Name caller) override { return caller.rank % 2 == 0; }
  void called(job::Name /*caller*/, tcp::Watched /*socket*/) override { ++connections_; }
  void connected(tcp::Watched /*socket*/) override {
    ++connections_;
    caller_.reset();
  }
  void unreachable(const std::string& attempts) override {
    require(!attempts.empty());
    caller_.reset();
  }

  tcp::Reactor reactor_;
  tcp::Listener listener_{reactor_, *this, false, 1};
  std::optional<tcp::Caller> caller_;
  std::vector<std::string> said_;  ///< On each far end.
  int connections_ = 0;
};

bool run_handshake(std::string_view bytes) {
  Input input(bytes);
  const bool calling = input.take<std::uint8_t>() % 2 == 1;
  return Handshakes().play(input, calling);
}

Seeds handshake_seeds() {
  const auto on = [](std::uint8_t which, Move move) { return bytes_of(move, which); };
  const std::string open = bytes_of(Move::open, Move::pause);
  const std::string stranger = open + on(0, Move::say) + block_of(std::string(32, 's'));
  return {
      '\0' + stranger + open + on(1, Move::say_secret) + on(1, Move::say) + block_of(bytes_of(job::Name{7, 2})),
      '\1' + open + on(0, Move::hang_up) + open + on(1, Move::say_secret) + on(1, Move::say) + block_of(bytes_of(1U))};
}

const Registration handshake_harness({"tcp_handshake", run_handshake, handshake_seeds});

}  // namespace
}  // namespace starling::fuzz
