// The one connection between this rank and another. Whichever first has something to send connects. If both connect at
// once, the connection from the process with the lower name is kept.
//
// Either end may close the connection at any time. Each end then finishes what it has begun to send, sends an
// end-of-stream record, and reads up to the peer's, so nothing is lost. Later frames wait for that, and then open a new
// connection. One that breaks may have lost frames, so no other ever follows it.
//
// Every push is a system call, so that its frames leave even if the process makes no further call. But a packet for
// each would limit a burst of sends (net/stream-8B). So from the fourth push between two polls, Nagle's algorithm is
// on until the next poll, and the kernel gathers frames while earlier ones are unacknowledged. The receiver
// acknowledges such frames as it reads them, so none waits for the timer of a delayed acknowledgement.
#pragma once

#include <array>
#include <memory>
#include <optional>

#include "transport/tcp/handshake.hpp"
#include "transport/tcp/stream_decoder.hpp"
#include "transport/tcp/stream_encoder.hpp"

namespace starling::transport::tcp {

class Link;

/// The state that all the links of one network share.
struct LinkContext {
  job::ProcessName self;
  Reactor reactor{};
  std::vector<NetworkInterface> interfaces{};  ///< Empty until there is another host to reach.
  /// The first listens on the loopback address, and the second on all addresses.
  std::array<std::unique_ptr<Acceptor>, 2> acceptors{};
  transport::Network::Handler handler = nullptr;  ///< Set during a poll.
  Link* last_active = nullptr;
  std::vector<Link*> pushed{};  ///< The links that have sent frames since the last poll began.
  bool quiescing = false;
};

class Link final : public transport::Link, private Watcher, private Connector::Owner {
 public:
  Link(LinkContext& context, job::Process process);

  [[nodiscard]] std::byte* reserve(std::uint32_t size) override;
  void commit(FrameKind kind, const FrameHeader& header, std::uint32_t size) override;
  void push() override;
  [[nodiscard]] bool has_unsent_frames() const override { return encoder_.has_frames(); }
  [[nodiscard]] bool is_quiescent() const override { return state_ != State::open; }
  void abandon() override;
  [[nodiscard]] std::unique_ptr<MemoryRegistration> register_memory(std::span<std::byte> memory) override;
  void write(std::span<const std::byte> from, RemoteMemory to, WriteObserver& observer) override;

  /// Decides the reply to a hello from the peer.
  [[nodiscard]] HelloStatus on_hello();
  void on_connected(WatchedDescriptor socket) override;

  /// Reads from the socket once. Returns true if anything arrived or the connection ended.
  bool receive();

  /// Call this for the links in LinkContext::pushed.
  void end_burst();

  /// Call this a few times a second. It tries further addresses, and detects a host that has timed out.
  void tick();

  /// Begins to close the connection. Returns true if there is none.
  bool close();

 private:
  enum class State : std::uint8_t { idle, connecting, open, closing };

  bool on_ready(int descriptor) override;
  void on_unreachable(const std::string& attempts) override;
  bool send_more();
  void connect();
  [[nodiscard]] bool has_socket() const { return state_ == State::open || state_ == State::closing; }
  void count_push();
  void drain();
  void end_connection();
  void lose_peer(const std::string& cause);
  void lose_peer_if_needed(const std::string& cause);
  [[nodiscard]] std::optional<Card> card() const;

  LinkContext& context_;
  job::Process process_;
  State state_ = State::idle;
  bool lost_ = false;  ///< The link makes and accepts no further connection.
  bool abandoned_ = false;
  bool decoding_ = false;
  bool blocked_ = false;  ///< The socket's buffer is full, and the encoder has more to send.
  bool sent_end_of_stream_ = false;
  int pushes_ = 0;  ///< Since the last poll began. The count stops once frames are being coalesced.
  std::unique_ptr<Connector> connector_;
  WatchedDescriptor socket_;
  StreamDecoder decoder_;
  StreamEncoder encoder_;
};

}  // namespace starling::transport::tcp
