// An endpoint of the real library's tcp provider, which is what the imitated adapter sends its packets over.
#pragma once

#include <netinet/in.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>

#include <deque>
#include <functional>
#include <list>
#include <map>
#include <set>
#include <span>
#include <vector>

namespace fabric_stand_in {

class Wire {
 public:
  using Tag = std::uint64_t;

  /// Gets the number of bytes received, and zero or an error number.
  using Done = std::function<void(std::size_t size, int error)>;

  enum class WhenBusy : bool { refuse, queue };

  /// The wire uses the loopback address unless it is to reach other hosts.
  explicit Wire(bool between_hosts);
  Wire(const Wire&) = delete;
  Wire& operator=(const Wire&) = delete;
  ~Wire();

  [[nodiscard]] sockaddr_in address() const;
  fi_addr_t peer_at(const sockaddr_in& address);

  /// Closes the connection, and fails what has yet to be sent on it.
  void disconnect(fi_addr_t peer);
  [[nodiscard]] bool is_disconnected(fi_addr_t peer) const { return disconnected_.contains(peer); }

  /// Returns false if it refuses. The bytes must last until `done` is called, which happens only in `poll`.
  bool send(std::span<const std::byte> bytes, fi_addr_t peer, Tag tag, std::uint64_t flags, WhenBusy when_busy,
            Done done);
  void receive(std::span<std::byte> buffer, Tag tag, Done done);
  void poll();

  /// The next poll runs what has been deferred, last first.
  void defer(std::function<void()> work) { deferred_.push_back(std::move(work)); }

  [[nodiscard]] int wait_descriptor() const;
  [[nodiscard]] bool may_sleep();

 private:
  struct Transfer : fi_context2 {
    std::function<ssize_t(Transfer&)> post;
    Done done;
    int error = 0;
    std::list<Transfer>::iterator place;
  };

  Transfer& add(std::function<ssize_t(Transfer&)> post, Done done);
  bool try_to_post(Transfer& transfer);
  void finish(Transfer& transfer, std::size_t size, int error);

  fid_fabric* fabric_ = nullptr;
  fid_domain* domain_ = nullptr;
  fid_av* addresses_ = nullptr;
  fid_cq* queue_ = nullptr;
  fid_ep* endpoint_ = nullptr;

  std::map<std::pair<in_addr_t, in_port_t>, fi_addr_t> peers_;
  std::list<Transfer> transfers_;
  std::map<fi_addr_t, std::deque<Transfer*>> unposted_;  ///< In order for each peer. Receives are FI_ADDR_UNSPEC's.
  std::deque<Transfer*> failed_;
  std::set<fi_addr_t> disconnected_;
  std::vector<std::function<void()>> deferred_;
};

}  // namespace fabric_stand_in
