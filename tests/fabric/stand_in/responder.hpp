// The target's side of writes, reads and atomics, which checks each against the target's regions as an adapter does.
//
// No order among them has been asked for, so the requests that arrive together are served last first. An atomic works
// on the adapter's own copy of its element, which goes back to memory a poll later. A CPU's store in between would be
// lost, and is reported as a misuse (see "a single actor" in fi_atomic(3)).
#pragma once

#include <rdma/fi_rma.h>

#include <map>
#include <optional>
#include <vector>

#include "atomics.hpp"
#include "region.hpp"

namespace fabric_stand_in {

inline constexpr Wire::Tag request_tag = 1;

struct RmaRequest {
  sockaddr_in origin;
  Wire::Tag data_tag;  ///< The reply to a write has the next tag.
  fi_rma_iov target;
  std::uint64_t access;  ///< FI_REMOTE_WRITE or FI_REMOTE_READ.
  std::optional<Atomic> atomic{};
};

class Responder {
 public:
  explicit Responder(Domain& domain) : domain_(domain) {}

  void await_request();

 private:
  struct CachedByte {
    std::byte loaded;
    std::byte value;
  };
  struct HeldReply {
    RmaRequest request;
    Access memory;
    Word fetched;
  };

  void serve(const RmaRequest& request);
  void serve_atomic(const RmaRequest& request, const Atomic& atomic, const Access& memory);
  void write_back();
  void reply(const RmaRequest& request, Wire::Tag tag, std::span<const std::byte> bytes);

  Domain& domain_;
  RmaRequest request_{};
  std::map<std::byte*, CachedByte> cache_;
  std::vector<HeldReply> held_replies_;
};

}  // namespace fabric_stand_in
