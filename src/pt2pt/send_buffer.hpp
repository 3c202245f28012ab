// Buffered sends, and the buffer that the user attaches for them to the process, a session or a communicator.
//
// The attached buffer sets how many bytes may be pending, but the copies are kept on the heap. So a send that fits is
// never refused for fragmentation or overhead, and an automatic buffer is simply one with no limit.
#pragma once

#include <atomic>

#include "datatype/buffer.hpp"
#include "pt2pt/communicator.hpp"
#include "pt2pt/protocols/frames.hpp"
#include "request/request.hpp"

namespace starling::pt2pt {

class Peer;

class SendBuffer {
 public:
  struct Attachment {
    void* address = nullptr;
    Bytes size = 0;
    bool automatic = false;  ///< MPI_BUFFER_AUTOMATIC: there is no limit.
  };

  /// For a communicator, `fallback` is its session's buffer, which is tried before the process's. It must outlive this.
  explicit SendBuffer(SendBuffer* fallback = nullptr) : fallback_(fallback) {}
  ~SendBuffer();

  /// The buffer that a send uses: this one if something is attached to it, or else the fallback, or else the process's.
  [[nodiscard]] SendBuffer& in_effect();

  [[nodiscard]] bool attached() const;

  /// Throws an Error of class buffer if one is attached already.
  void attach(Attachment attachment);

  /// Flushes first. If nothing is attached, the result has a null address and no size.
  Attachment detach();

  /// Waits until the messages that are in the buffer now have left it.
  void flush();
  Ref<Request> start_flush(base::Object* owner);

  /// Throws an Error of class buffer if the message does not fit. If a GPU's driver fails, this throws its error, and
  /// the receive that matches the message fails too.
  MessageNumber send(Peer& peer, const Envelope& envelope, const Buffer& data);

 private:
  class Usage;
  class Space;
  class Copy;
  class Flush;

  SendBuffer* fallback_;

  /// A counted reference. The first attachment makes the object, and pending messages share it.
  std::atomic<Usage*> usage_ = nullptr;
};

/// These use the buffer that is in effect for `preferred`, which lives as long as the communicator.
void send_buffered(SendBuffer& preferred, PointToPointComm& comm, const Buffer& data, int destination,
                   TagAndFlags tag_and_flags);
Ref<Request> start_send_buffered(SendBuffer& preferred, PointToPointComm& comm, const Buffer& data, int destination,
                                 TagAndFlags tag_and_flags);
Ref<Request> prepare_send_buffered(SendBuffer& preferred, PointToPointComm& comm, const Buffer& data, int destination,
                                   TagAndFlags tag_and_flags);

}  // namespace starling::pt2pt
