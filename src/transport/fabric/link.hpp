// The link to one other rank over a fabric.
//
// A provider may connect on first use, and then only while both ranks poll. The two ends first acknowledge each other
// (see wire.hpp), and the link accepts no frame until they have. libfabric does not say when a packet has been handled,
// so an end that may exit sends a close_request and waits for the peer's close_ack. That confirms all earlier frames in
// both directions, and the link can be used again afterwards.
//
// A provider may also buffer unexpected packets without limit, using a whole buffer for each. So a sender stays within
// a sliding window of frames, which the receiver advances with window updates.
//
// After any error the link is lost, and posts nothing more. Once it is abandoned, the provider must leave users'
// buffers alone. So in a job that tolerates failures, only a provider that can disconnect a peer is given them.
#pragma once

#include <atomic>
#include <list>
#include <optional>
#include <variant>
#include <vector>

#include "base/clock.hpp"
#include "job/failures.hpp"
#include "job/job.hpp"
#include "transport/fabric/memory_check.hpp"
#include "transport/fabric/packet_pool.hpp"
#include "transport/fabric/region_registration.hpp"
#include "transport/fabric/registration_cache.hpp"
#include "transport/fabric/reorder_buffer.hpp"

namespace starling::transport::fabric {

/// Empty unless STARLING_FABRIC_TIMEOUT is set.
std::optional<std::chrono::seconds> read_connect_timeout();

struct PinningLimits {
  std::size_t cached_bytes = 0;
  std::size_t readable_bytes = 0;
  std::size_t exposed_bytes = 0;  ///< Of windows.
};

/// A buffer that a peer has been invited to write. It is in use for as long as the region is.
struct WriteTarget {
  std::span<const std::byte> memory;
  job::Process writer;
  std::weak_ptr<MemoryRegion> region;
};

/// The state that all the links of one network share. The endpoint's lock guards what changes.
struct LinkContext {
  LinkContext(const job::Job& job, Owned<fi_info> offer, PinningLimits limits)
      : rank(job.rank),
        endpoint(std::move(offer)),
        registrations(endpoint.registrar(), limits.cached_bytes),
        readable{limits.readable_bytes} {}

  int rank;
  Endpoint endpoint;
  RegistrationCache registrations;
  PinningAllowance readable;  ///< For the sends that peers may read.
  PacketPool send_buffers{endpoint, OperationKind::send};
  std::vector<NetworkInterface> interfaces = list_interfaces();
  MemoryCheck memory_check;
  std::vector<WriteTarget> unchecked_targets;  ///< See Network::check_targets.
  std::vector<Link*> stalled;                  ///< The links that have something to post and must retry.
  std::atomic<bool> quiescing = false;
  const bool allows_rdma = endpoint.can_disconnect() || !job::tolerates_failures();
  std::optional<std::chrono::seconds> connect_timeout = read_connect_timeout();
};

class Link final : public transport::Link {
 public:
  Link(LinkContext& context, job::Process process);

  [[nodiscard]] std::recursive_mutex* own_mutex() override { return &mutex_; }
  [[nodiscard]] std::byte* reserve(std::uint32_t size) override;
  void commit(FrameKind kind, const FrameHeader& header, std::uint32_t size) override;
  [[nodiscard]] bool try_inject(FrameKind kind, const FrameHeader& header, std::span<const std::byte> payload) override;
  void push() override {}
  [[nodiscard]] bool has_unsent_frames() const override { return unposted_ > 0; }
  [[nodiscard]] bool is_quiescent() const override { return !active_; }
  void abandon() override;
  [[nodiscard]] std::unique_ptr<MemoryRegistration> register_memory(std::span<std::byte> memory) override;
  void write(std::span<const std::byte> from, RemoteMemory to, WriteObserver& observer) override;
  [[nodiscard]] bool may_reach_device_memory() const override;
  [[nodiscard]] std::unique_ptr<MemoryRegistration> register_device_memory(std::span<std::byte> memory,
                                                                           gpu::Device& device) override;
  void write_from_device(std::span<const std::byte> from, gpu::Device& device, RemoteMemory to,
                         WriteObserver& observer) override;
  [[nodiscard]] std::unique_ptr<MemoryRegistration> register_for_reading(std::span<const std::byte> memory) override;
  void read(RemoteMemory from, std::span<std::byte> to, ReadObserver& observer) override;

  // The other public functions take the link's lock for themselves. Their caller holds the network's.

  /// Begins the handshake, unless this end has already.
  void connect();
  /// Empty until the handshake has shown that the address leads to the peer.
  [[nodiscard]] std::optional<fi_addr_t> open_address() const {
    const auto held = lock();
    return is_open() ? std::optional(address_) : std::nullopt;
  }

  /// The handler runs without the link's lock, and so may take any peer's.
  void receive(const Packet& packet, Network::Handler handle);

  /// Handles the completion of one of this link's sends, writes or reads.
  void complete(OperationContext& operation, int error);

  /// Retries posting, after the link has been taken off the stalled list. Returns true if anything was posted.
  bool resume();

  /// Call this after a failure. It ends the job if the source of one of this link's writes cannot be read.
  void check_send_buffers();

  /// Whether this end has asked to connect, and has heard nothing.
  [[nodiscard]] bool is_unanswered() const {
    const auto held = lock();
    return answer_checked_at_ && !acknowledged_ && !lost_;
  }

  [[nodiscard]] job::Process process() const { return process_; }

  /// Such as "rank 3 on n2".
  [[nodiscard]] std::string describe_peer() const;

  /// See Network::quiesce.
  bool quiesce();

 private:
  /// A control packet is a data packet of kind 0, ordered with the frames. Its header holds the number of frames that
  /// it confirms, and then its type.
  enum class ControlType : std::uint8_t {
    window_update,  ///< It only confirms frames.
    close_request,  ///< The sender intends to stop polling.
    close_ack,      ///< The sender has handled all of the peer's frames up to the close_request.
  };

  /// A write or a read.
  struct Rdma : OperationContext {
    using Observer = std::variant<WriteObserver*, ReadObserver*>;

    Rdma(OperationKind which, std::span<const std::byte> own, gpu::Device* its_device, RemoteMemory peers,
         Observer its_observer)
        : OperationContext(which),
          whole(own),
          remaining(own),
          device(its_device),
          next_remote(peers),
          observer(its_observer) {}

    std::span<const std::byte> whole;
    std::span<const std::byte> remaining;
    gpu::Device* device;  ///< Null for host memory.
    RemoteMemory next_remote;
    Observer observer;
    std::shared_ptr<MemoryRegion> region;  ///< Null until it is about to be posted, or if it needs none.
    std::size_t posted = 0;                ///< How many bytes of `remaining` are in flight.
  };

  [[nodiscard]] base::Lock<std::recursive_mutex> lock() const { return base::Lock(mutex_); }
  [[nodiscard]] bool is_open() const { return sent_acknowledgement_ && acknowledged_; }
  [[nodiscard]] std::optional<ControlType> next_control() const;
  [[nodiscard]] std::optional<Card> card() const;
  [[nodiscard]] std::string host() const;
  bool take_buffer();
  void write_prefix(const PacketPrefix& prefix, std::size_t payload);
  bool post_packet(bool last);
  bool post_prefix(const PacketPrefix& prefix, bool last);
  bool post_handshake();
  bool post_control();
  bool resolve_address();
  bool admit(PacketType type);
  void handle_control(ControlType control);
  bool post_packets();
  std::shared_ptr<MemoryRegion> region_for(std::span<const std::byte> memory, std::uint64_t access,
                                           gpu::Device* device);
  std::unique_ptr<MemoryRegistration> register_target(std::span<std::byte> memory, gpu::Device* device);
  void start_write(std::span<const std::byte> from, gpu::Device* device, RemoteMemory to, WriteObserver& observer);
  bool post_rdma();
  ssize_t post_piece(Rdma& rdma, std::size_t size);
  void complete_piece(Rdma& rdma, int error);
  void end_rdma(Rdma& rdma, bool succeeded);
  bool accepted(ssize_t result);
  void stall();
  void check_for_answer();
  void handle_loss(int error);
  void report(std::string_view cause);
  void drop_unposted();

  LinkContext& context_;
  mutable std::recursive_mutex mutex_;
  job::Process process_;
  fi_addr_t address_ = FI_ADDR_NOTAVAIL;
  Mac token_{};
  Mac hello_mac_{};
  Mac acknowledgement_mac_{};

  bool sent_hello_ = false;
  bool received_packet_ = false;  ///< Some packet has come from the peer.
  bool sent_acknowledgement_ = false;
  bool acknowledged_ = false;  ///< The peer has received a packet from this end.
  bool active_ = false;        ///< Frames have passed since the last close_request or close_ack.
  bool awaits_close_ack_ = false;
  bool owes_close_ack_ = false;
  bool peer_lacks_device_memory_ = false;  ///< This is known once the address is.
  bool stalled_ = false;
  bool lost_ = false;
  bool refused_ = false;   ///< The provider has refused an operation with an error.
  bool reported_ = false;  ///< The launcher has been told of the loss.
  bool abandoned_ = false;
  bool gave_out_keys_ = false;
  bool warned_ = false;
  std::optional<base::Clock::time_point> give_up_at_;
  std::optional<base::Clock::time_point> answer_checked_at_;  ///< Empty until this end first tries to send.
  base::Clock::duration polled_for_answer_{};

  ReorderBuffer reorder_buffer_;  ///< The network's lock guards this, and not the link's.
  SequenceNumber sequence_ = 0;
  std::uint64_t unconfirmed_ = 0;   ///< Frames sent that the peer has not confirmed.
  std::uint64_t unreported_ = 0;    ///< Frames handled that this end has not confirmed.
  PacketBuffer* buffer_ = nullptr;  ///< The buffer for the next packet.
  std::size_t unposted_ = 0;        ///< The size of that packet, once it is ready.
  std::size_t sends_ = 0;           ///< Sends that are posted and have not completed.
  std::list<Rdma> rdma_;
};

}  // namespace starling::transport::fabric
