// What a send does with data on a GPU, as frames.hpp describes. A failure of the driver becomes the send's error.
#include "datatype/layout_builder.hpp"
#include "job/job.hpp"
#include "pt2pt/engine.hpp"
#include "pt2pt/protocols/send.hpp"

namespace starling::pt2pt {
namespace {

/// Empty unless the data is evenly spaced runs within one allocation that can be shared.
std::optional<IpcSource> ipc_source_for(const Buffer& data) {
  const datatype::Layout layout = datatype::without_needless_list(data.layout());
  if (layout.list || (layout.count > 1 && layout.stride < layout.body_size)) return std::nullopt;
  const std::uintptr_t address = data.address + layout.offset;
  gpu::IpcCache& cache = data.device->ipc();
  const std::optional handle = cache.handle_of(address, (layout.count - 1) * layout.stride + layout.body_size);
  if (!handle || !cache.is_worth_mapping(handle->allocation, data.size())) return std::nullopt;
  return IpcSource{*handle, address, layout.count, layout.count > 1 ? layout.stride : 0};
}

}  // namespace

Send::Staging& Send::staging() {
  if (!staging_) staging_ = std::make_unique<Staging>(buffer_);
  return *staging_;
}

/// From now on the send works on a packed copy, on this device or on the host. Returns false if it does not.
bool Send::switch_to_copy(gpu::Device* device) try {
  const Buffer copy = staging().copy.emplace(buffer_.size(), device).all();
  if (copy.device != device) return false;
  datatype::copy(buffer_, copy);
  buffer_ = copy;
  return true;
} catch (const gpu::Error& error) {
  note_failure(error);
  return false;
}

std::optional<IpcSource> Send::share_device_data() {
  if (failed() || buffer_.size() == 0 || !peer_->on_node() || peer_->process() == job::Process{job::current().rank} ||
      engine().long_messages() == LongMessages::ring) {
    return std::nullopt;
  }
  const std::optional<IpcSource> in_place = ipc_source_for(buffer_);
  if (in_place && (!in_place->has_short_runs(buffer_.size()) || peer_->transfers().reads_short_runs())) return in_place;
  // A copy within the device costs far less than staging through the host would.
  const bool copied = buffer_.device->memory().has_room_for(buffer_.size()) && switch_to_copy(buffer_.device);
  return copied ? ipc_source_for(buffer_) : std::nullopt;
}

void Send::on_short_runs_declined(Peer& peer) {
  const auto lock = peer.lock();
  peer.transfers().note_short_runs_declined();
}

void Send::send_device_rts(const Rts& rts) {
  const std::optional<IpcSource> source = share_device_data();
  const DeviceRts whole{rts, source.value_or(IpcSource())};
  peer_->outgoing().send_control(FrameKind::rts, to_header(envelope_),
                                 std::as_bytes(std::span(&whole, 1)).first(source ? sizeof whole : sizeof rts));
}

std::span<const std::byte> Send::read_staged(const Chunk& rest) try {
  if (failed()) return {};
  std::optional<datatype::StagedReader>& reader = staging().reader;
  if (!reader && buffer_.device->streams().has_streams_to_spare()) {
    reader.emplace(buffer_, rest.offset, rest.offset + rest.size);
  }
  if (reader) return reader->read(rest.offset);

  std::vector<std::byte>& piece = staging_->piece;
  if (piece.empty() || staging_->piece_offset != rest.offset) {
    piece.resize(std::min<Bytes>(rest.size, peer_->link().sizes().fragment));
    datatype::pack(buffer_, rest.offset, piece);
    staging_->piece_offset = rest.offset;
  }
  return piece;
} catch (const gpu::Error& error) {
  note_failure(error);
  return {};
}

}  // namespace starling::pt2pt
