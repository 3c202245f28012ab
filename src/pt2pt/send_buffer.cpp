#include "pt2pt/send_buffer.hpp"

#include <list>
#include <memory>
#include <vector>

#include "job/rank_report.hpp"
#include "progress/engine.hpp"
#include "progress/wait_reasons.hpp"
#include "pt2pt/engine.hpp"
#include "pt2pt/operations.hpp"
#include "pt2pt/protocols/send.hpp"

namespace starling::pt2pt {

/// A flush, which ends when every message before it has left.
class SendBuffer::Flush final : public Request {
 public:
  Flush(base::Object* owner, Usage& usage);

  using Request::finish;
  void describe(progress::WaitReasons& reasons) const override;

 private:
  Ref<Usage> usage_;
};

/// What is attached, and the pending messages and flushes in the order of their start. Its lock guards all that, and no
/// other is taken under it.
class SendBuffer::Usage final : public base::Object {
 public:
  struct Entry {
    Bytes size;
    Ref<Flush> flush;  ///< Null for a message.
    job::Process receiver{};
    int tag = 0;
  };
  using Position = std::list<Entry>::iterator;

  Usage() : Object(base::Kind::internal) {}

  [[nodiscard]] std::optional<Attachment> attachment() {
    const base::Lock lock(mutex_);
    return attachment_;
  }

  void attach(Attachment attachment) {
    const base::Lock lock(mutex_);
    if (attachment_) fail(ErrorClass::buffer, "a buffer is attached already. Detach it first");
    attachment_ = attachment;
  }

  Attachment detach() {
    const base::Lock lock(mutex_);
    return std::exchange(attachment_, std::nullopt).value_or(Attachment{});
  }

  /// If the message does not fit, returns nothing, or on the last try throws an Error.
  std::optional<Position> add_message(const Entry& message, bool last_try) {
    const Bytes size = message.size;
    const base::Lock lock(mutex_);
    if (!attachment_) refuse_unattached();
    if (attachment_->automatic || size <= attachment_->size - pending_) {
      const auto position = entries_.insert(entries_.end(), message);
      pending_ += size;
      return position;
    }
    if (!last_try) return std::nullopt;
    fail(ErrorClass::buffer,
         "the message has {} bytes, but the attached buffer holds {}, of which pending messages take {}. Attach a "
         "larger one, or MPI_BUFFER_AUTOMATIC",
         base::grouped(size), base::grouped(attachment_->size), base::grouped(pending_));
  }

  void add_flush(Flush& flush) {
    const base::Lock lock(mutex_);
    entries_.empty() ? flush.finish() : entries_.push_back({0, flush});
  }

  /// Returns the messages that the flush waits for.
  [[nodiscard]] std::vector<std::pair<job::Process, int>> messages_before(const Flush& flush) {
    const base::Lock lock(mutex_);
    std::vector<std::pair<job::Process, int>> messages;
    for (const Entry& entry : entries_) {
      if (entry.flush.get() == &flush) break;
      if (!entry.flush) messages.emplace_back(entry.receiver, entry.tag);
    }
    return messages;
  }

  void remove(Position position) {
    std::list<Entry> finished;  // Releasing a request may destroy a communicator, which is best done unlocked.
    const base::Lock lock(mutex_);
    pending_ -= position->size;
    entries_.erase(position);
    for (; !entries_.empty() && entries_.front().flush; finished.splice(finished.end(), entries_, entries_.begin())) {
      entries_.front().flush->finish();
    }
  }

  [[noreturn]] static void refuse_unattached() {
    fail(ErrorClass::buffer, "no buffer is attached. Call MPI_Buffer_attach first");
  }

 private:
  std::mutex mutex_;
  std::optional<Attachment> attachment_;
  std::list<Entry> entries_;
  Bytes pending_ = 0;
};

SendBuffer::Flush::Flush(base::Object* owner, Usage& usage) : Request(owner, false), usage_(usage) {}

void SendBuffer::Flush::describe(progress::WaitReasons& reasons) const {
  for (const auto& [receiver, tag] : usage_->messages_before(*this)) {
    reasons.add(base::format("{} to receive its buffered message with tag {}", job::format_rank(receiver), tag));
  }
}

/// Reserves a message's space in the buffer, for as long as this exists.
class SendBuffer::Space {
 public:
  Space(Usage& usage, const Usage::Entry& message) : usage_(usage) {
    // Earlier messages may have been received since this process last looked.
    for (bool last_try = false; !(position_ = usage.add_message(message, last_try));)
      last_try = !progress::advance(progress::Effort::before_sleep);
  }
  Space(Space&& other) noexcept
      : usage_(std::move(other.usage_)), position_(std::exchange(other.position_, std::nullopt)) {}
  ~Space() {
    if (position_) usage_->remove(*position_);
  }

 private:
  Ref<Usage> usage_;
  std::optional<Usage::Position> position_;
};

/// The send of a private copy of the data. Only the engine holds a reference to it.
class SendBuffer::Copy final : public Send, private TransferObserver {
 public:
  Copy(Space space, Peer& peer, const Envelope& envelope, std::unique_ptr<std::byte[]> bytes, Bytes size)
      : Send(nullptr, &peer, envelope, Buffer::of_bytes(bytes.get(), size)),
        bytes_(std::move(bytes)),
        space_(std::move(space)) {
    report_to(*this);
  }

 private:
  void completed(const Outcome& /*outcome*/) override { space_.reset(); }

  std::unique_ptr<std::byte[]> bytes_;
  std::optional<Space> space_;
};

SendBuffer::~SendBuffer() {
  if (const Usage* usage = usage_) usage->release();
}

SendBuffer& SendBuffer::in_effect() {
  if (attached()) return *this;
  return fallback_ && fallback_->attached() ? *fallback_ : engine().send_buffer();
}

bool SendBuffer::attached() const {
  Usage* usage = usage_;
  return usage && usage->attachment();
}

void SendBuffer::attach(Attachment attachment) {
  Usage* usage = usage_;
  if (!usage) {
    Ref<Usage> made = base::make<Usage>();
    if (usage_.compare_exchange_strong(usage, made.get())) usage = made.detach();
  }
  usage->attach(attachment);
}

SendBuffer::Attachment SendBuffer::detach() {
  flush();
  Usage* usage = usage_;
  return usage ? usage->detach() : Attachment{};
}

void SendBuffer::flush() { start_flush(nullptr)->wait(); }

Ref<Request> SendBuffer::start_flush(base::Object* owner) {
  Usage* usage = usage_;
  if (!usage) return base::make<request::CompleteRequest>(owner);
  auto request = base::make<Flush>(owner, *usage);
  usage->add_flush(*request);
  return request;
}

MessageNumber SendBuffer::send(Peer& peer, const Envelope& envelope, const Buffer& data) {
  Usage* usage = usage_;
  if (!usage) Usage::refuse_unattached();
  const Bytes size = data.size();
  Space space(*usage, {size, {}, peer.process(), envelope.tag});
  bool queued = false;
  std::unique_ptr<base::Error> failure;
  const MessageNumber number = post_send(peer, envelope, data, SendMode::standard, [&] {
    queued = true;
    auto bytes = std::make_unique_for_overwrite<std::byte[]>(size);
    try {
      datatype::pack(data, 0, {bytes.get(), static_cast<std::size_t>(size)});
    } catch (const gpu::Error& error) {
      failure = std::make_unique<base::Error>(error);
    }
    auto copy = base::make<Copy>(std::move(space), peer, envelope, std::move(bytes), size);
    if (failure) copy->note_failure(*failure);
    return copy;
  });
  if (!queued) return number;
  // The user has no request to wait for, so a run of buffered sends would otherwise only pile up.
  progress::advance();
  progress::retry_refused_frames();
  if (failure) throw base::Error(*failure);
  return number;
}

namespace {

class PersistentSend final : public CompletedSend {
 public:
  PersistentSend(SendBuffer& preferred, PointToPointComm& comm, const Buffer& data, Peer* peer,
                 TagAndFlags tag_and_flags)
      : CompletedSend(comm, peer, tag_and_flags), preferred_(preferred), data_(data), type_(data.type) {}

 private:
  void start() override {
    if (const PointToPointComm& comm = *communicator_of(*this); comm.revoked()) {
      outcome_.error = std::make_unique<base::Error>(*comm.matcher().revocation());
    } else if (peer()) {
      unmatched_ = preferred_.in_effect().send(*peer(), envelope(), data_);
    }
    finish();
  }

  SendBuffer& preferred_;
  Buffer data_;
  Ref<const datatype::Datatype> type_;
};

}  // namespace

void send_buffered(SendBuffer& preferred, PointToPointComm& comm, const Buffer& data, int destination,
                   TagAndFlags tag_and_flags) {
  comm.require_not_revoked();
  if (Peer* peer = peer_at(comm, destination)) preferred.in_effect().send(*peer, comm.envelope(tag_and_flags), data);
}

Ref<Request> start_send_buffered(SendBuffer& preferred, PointToPointComm& comm, const Buffer& data, int destination,
                                 TagAndFlags tag_and_flags) {
  Peer* peer = peer_at(comm, destination);
  if (!peer || comm.revoked()) return send_nothing(comm);
  return base::make<CompletedSend>(comm, *peer, tag_and_flags.tag,
                                   preferred.in_effect().send(*peer, comm.envelope(tag_and_flags), data));
}

Ref<Request> prepare_send_buffered(SendBuffer& preferred, PointToPointComm& comm, const Buffer& data, int destination,
                                   TagAndFlags tag_and_flags) {
  return base::make<PersistentSend>(preferred, comm, data, peer_at(comm, destination), tag_and_flags);
}

}  // namespace starling::pt2pt
