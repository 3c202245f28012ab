// What a receive does if its buffer or the sender's is on a GPU, as frames.hpp describes. A failure of the driver
// becomes the receive's error, and the rest of the message is then dropped.
#include <algorithm>

#include "datatype/constructors.hpp"
#include "job/job.hpp"
#include "pt2pt/protocols/receive.hpp"
#include "pt2pt/protocols/send.hpp"

namespace starling::pt2pt {

void Receive::store_on_device(std::span<const std::byte> piece, Bytes offset) try {
  if (failed()) return;
  std::unique_ptr<datatype::StagedWriter>& writer = rendezvous_->writer;
  if (!writer && buffer_.device->streams().has_streams_to_spare()) {
    writer = std::make_unique<datatype::StagedWriter>(buffer_);
  }
  writer ? writer->write(piece, offset) : datatype::unpack(piece, buffer_, offset);
} catch (const gpu::Error& error) {
  note_failure(error);
}

void Receive::finish_storing() try {
  if (!failed()) rendezvous_->writer->finish();
} catch (const gpu::Error& error) {
  note_failure(error);
}

/// Returns true if the whole message has been dealt with.
bool Receive::try_device_copy(const IpcSource* source) try {
  const Bytes wanted = outcome_.status.size;
  if (sender().process() == job::Process{job::current().rank}) {
    const Send& send = sender().transfers().sends()[rts().send];
    if (send.failed() || (!send.data().device && !buffer_.device)) return false;
    datatype::copy(send.data(), buffer_, std::min(wanted, send.data().size()));
    return true;
  }
  if (!source || !buffer_.device || !sender().on_node()) return false;
  if (source->runs <= 0 || rts().size % source->runs != 0 || source->stride < 0) {
    fail(ErrorClass::intern, "an RTS has runs that do not make up its message");
  }
  if (source->has_short_runs(rts().size) && source->handle.gpu != buffer_.device->context().uuid()) {
    send_to_sender(FrameKind::short_runs_declined, 0, 0);
    return false;
  }
  const Ref<datatype::Datatype> runs = datatype::make_hvector(source->runs, rts().size / source->runs, source->stride,
                                                              datatype::byte_type(), datatype::CountForm::large_count);
  if (!source->handle.allocation.contains(source->address, runs->true_extent())) {
    fail(ErrorClass::intern, "an RTS names data outside its allocation");
  }
  const auto mapping = buffer_.device->ipc().map(static_cast<int>(sender().process()), source->handle);
  if (!mapping) return false;
  datatype::copy({mapping->translate(source->address), 1, runs.get(), buffer_.device}, buffer_, wanted);
  return true;
} catch (const gpu::Error& error) {
  note_failure(error);
  return true;
}

void Receive::on_send_failed(Peer& peer, const Chunk& chunk, std::span<const std::byte> payload) {
  const auto lock = peer.lock();
  Receive& receive = awaiting_sender(peer, chunk.receive);
  chunk.require_within(receive.outcome_.status.size, receive.remaining_);
  const std::string_view reason(reinterpret_cast<const char*>(payload.data()), payload.size());
  receive.note_failure({ErrorClass::other, base::printable(reason)});
  receive.account_for(chunk.size);
}

}  // namespace starling::pt2pt
