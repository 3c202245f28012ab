#include "responder.hpp"

#include <memory>
#include <utility>

namespace fabric_stand_in {

void Responder::await_request() {
  domain_.wire.receive(std::as_writable_bytes(std::span(&request_, 1)), request_tag, [this](std::size_t, int error) {
    if (error == 0) domain_.wire.defer([this, request = request_] { serve(request); });
    await_request();
  });
}

/// The origin's next message can overtake the wire's own completion, so the wire must not hold a region.
void Responder::reply(const RmaRequest& request, Wire::Tag tag, std::span<const std::byte> bytes) {
  const auto copy = std::make_shared<std::vector<std::byte>>(bytes.begin(), bytes.end());
  domain_.wire.send(*copy, domain_.wire.peer_at(request.origin), tag, 0, Wire::WhenBusy::queue,
                    [copy](std::size_t, int) {});
}

void Responder::serve(const RmaRequest& request) {
  const fi_addr_t origin = domain_.wire.peer_at(request.origin);
  if (domain_.wire.is_disconnected(origin)) return;
  const Access memory =
      access_remotely(domain_, request.target.key, request.target.addr, request.target.len, request.access, origin);
  if (request.atomic) return serve_atomic(request, *request.atomic, memory);
  if (request.access == FI_REMOTE_READ) {
    reply(request, request.data_tag, memory.bytes);
    return memory.release();
  }
  domain_.wire.receive(memory.bytes, request.data_tag, [this, memory, request](std::size_t /*size*/, int error) {
    memory.release();
    if (error != 0) return;
    if (memory.on_device) library().counters.bytes_received_on_device += std::ssize(memory.bytes);
    reply(request, request.data_tag + 1, {});
  });
}

void Responder::serve_atomic(const RmaRequest& request, const Atomic& atomic, const Access& memory) {
  if (reinterpret_cast<std::uintptr_t>(memory.bytes.data()) % memory.bytes.size() != 0) {
    misuse("an atomic's element is not aligned");
  }
  Word before{};
  for (std::size_t at = 0; std::byte & byte : memory.bytes) {
    before[at++] = cache_.try_emplace(&byte, CachedByte{byte, byte}).first->second.value;
  }
  const Word after = result_of(atomic, before);
  for (std::size_t at = 0; std::byte & byte : memory.bytes) cache_[&byte].value = after[at++];
  if (held_replies_.empty()) domain_.wire.defer([this] { write_back(); });
  held_replies_.push_back({request, memory, before});
}

void Responder::write_back() {
  for (const auto& [byte, cached] : std::exchange(cache_, {})) {
    if (*byte != cached.loaded) misuse("a CPU changed an element while the adapter was updating it");
    *byte = cached.value;
  }
  for (const auto& [request, memory, fetched] : std::exchange(held_replies_, {})) {
    reply(request, request.data_tag, std::span(fetched).first(memory.bytes.size()));
    memory.release();
  }
}

}  // namespace fabric_stand_in
