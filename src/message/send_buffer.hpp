// Buffered sends, and the buffer that the user attaches for them to the process or to a communicator.
//
// The attached buffer sets how many bytes may be pending, but the copies are kept on the heap. So a send that fits is
// never refused for fragmentation or overhead, and an automatic buffer is simply one with no limit.
#pragma once

#include <atomic>

#include "datatype/buffer.hpp"
#include "message/request.hpp"
#include "message/scope.hpp"
#include "message/wire.hpp"

namespace starling::message {

class Peer;

class SendBuffer {
 public:
  struct Attachment {
    void* address = nullptr;
    Bytes size = 0;
    bool automatic = false;  ///< MPI_BUFFER_AUTOMATIC: there is no limit.
  };

  /// The one that serves where a communicator has nothing attached.
  static SendBuffer& of_process();

  /// `fallback` outlives this, and comes between it and the process's: a session's, for a communicator.
  explicit SendBuffer(SendBuffer* fallback = nullptr) : fallback_(fallback) {}
  ~SendBuffer();

  /// The one that a send uses: the first from this one on to which something is attached.
  [[nodiscard]] SendBuffer& in_effect();

  [[nodiscard]] bool attached() const;

  /// An Error of class buffer if one is attached already.
  void attach(Attachment attachment);

  /// Flushes first. With nothing attached, the result is null and empty.
  Attachment detach();

  /// Waits until the messages that are in the buffer now have left it.
  void flush();
  Ref<Request> start_flush(base::Object* owner);

  /// An Error of class buffer if there is no room.
  MessageNumber send(Peer& peer, const Envelope& envelope, const Buffer& data);

 private:
  class Ledger;
  class Share;
  class Copy;
  class Flush;

  SendBuffer* fallback_;
  std::atomic<Ledger*> ledger_ =
      nullptr;  ///< A reference. The first attachment makes it, and pending messages share it.
};

/// These use the buffer that is in effect for `preferred`, which lives as long as the scope.
void send_buffered(SendBuffer& preferred, Scope& scope, const Buffer& data, int destination, Postmark postmark);
Ref<Request> start_send_buffered(SendBuffer& preferred, Scope& scope, const Buffer& data, int destination,
                                 Postmark postmark);
Ref<Request> prepare_send_buffered(SendBuffer& preferred, Scope& scope, const Buffer& data, int destination,
                                   Postmark postmark);

}  // namespace starling::message
