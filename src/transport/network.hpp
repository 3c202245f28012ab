// A transport between hosts. Links are made when first used, from either end, and last as long as the network.
//
// When a peer dies or becomes unreachable, a network calls `report_loss`, which ends the job. But if the job tolerates
// failures the link only refuses frames from then on, until the launcher's notice leads to Link::abandon.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include "transport/link.hpp"

namespace starling::transport {

class RmaEndpoint;

class Network {
 public:
  /// A handler may use any link, but must not poll.
  using Handler = void (*)(const Frame& frame);

  struct Sleep {
    int descriptor;  ///< Readable when the network has work. Negative if it has no descriptor.
    std::optional<std::chrono::microseconds> limit;  ///< How soon to ask again, if a wake-up can be missed.
  };

  Network() = default;
  Network(const Network&) = delete;
  Network& operator=(const Network&) = delete;
  virtual ~Network() = default;

  /// Such as "tcp", for the line that STARLING_VERBOSE prints.
  [[nodiscard]] virtual std::string name() const = 0;

  virtual Link& link_to(job::Process process) = 0;

  /// Null unless the network's adapters serve one-sided operations by themselves. This needs no lock.
  [[nodiscard]] virtual RmaEndpoint* rma_endpoint() { return nullptr; }

  /// Passes the frames that have arrived to `handle`. Returns true if there were any, if a write ended, or if a full
  /// link may have space again.
  virtual bool poll(Handler handle) = 0;

  /// Call this after a poll that found nothing. Returns nullopt if another poll is needed before sleeping. It may
  /// be called again with no poll in between, and may end writes as a poll does.
  virtual std::optional<Sleep> prepare_to_sleep() = 0;

  /// Brings every link to a state in which this process may exit. Once the process has nothing more to send, it calls
  /// this between polls until it returns true. It may then exit without losing any committed frame, and its peers do
  /// not treat that as a failure; or it may use the network again. A peer need not be quiescing too, but must poll.
  virtual bool quiesce() = 0;

  /// A rank that this process has tried to reach and that has not answered, if the network will not itself give up on
  /// it. Of several, the choice stays the same while they do.
  [[nodiscard]] virtual std::optional<job::Process> silent_peer() = 0;
};

/// The first word of a rank's card, by which ranks detect that they use different networks.
enum class NetworkKind : std::uint32_t { tcp = 0x53'54'43'02, fabric = 0x53'46'49'02 };

/// Reads another rank's card. Throws an Error unless the card is for the same kind of network. Returns false if
/// the rank has ended without a card, in a job that tolerates that.
bool fetch_card(job::Process process, NetworkKind kind, std::span<std::byte> card);

/// Returns true, having told the launcher, if the job tolerates failures. Otherwise the caller is to `report_loss`.
[[nodiscard]] bool tolerate_loss(job::Process process, std::string_view cause);

/// Ends the job with "lost rank R on HOST: CAUSE", unless the launcher ends it first with a better explanation.
[[noreturn]] void report_loss(job::Process process, std::string_view host, std::string_view cause);

enum class BufferAccess : bool { read, write };

/// Ends the job because this process cannot read a buffer that it is sending to `peer`, or write one that it is
/// receiving into.
[[noreturn]] void report_bad_buffer(BufferAccess access, std::span<const std::byte> buffer, job::Process peer);

/// How long a peer's host may leave packets unacknowledged before it counts as lost. The kernel of a busy or stopped
/// rank still acknowledges them.
inline constexpr std::chrono::seconds peer_timeout{15};

}  // namespace starling::transport
