#include "rma/adapter_channel.hpp"

#include <algorithm>

#include "rma/iovecs.hpp"

namespace starling::rma {

using transport::RmaOperation;

class AdapterChannel::AccessRequest final : public request::Request {
 public:
  AccessRequest(base::Object& owner, const RmaAccess& given, AccessCount its_number)
      : Request(&owner, false),
        access(given),
        number(its_number),
        end(given.size()),
        types_{*given.target.type, *given.data.type, *given.result.type} {}

  /// Posts no more pieces.
  void give_up(const base::Error& error) {
    end = position;
    if (pending() && !outcome_.error) outcome_.error = std::make_unique<base::Error>(error);
  }

  void finish_if_done() {
    if (position < end || pieces_on_buffers > 0 || !pending()) return;
    registration.reset();
    finish();
  }

  const RmaAccess access;
  const AccessCount number;
  Bytes position = 0;         ///< Where the next piece starts in the packed form.
  Bytes end;                  ///< Where the last one ends.
  int pieces_on_buffers = 0;  ///< The posted pieces that have yet to read or write the origin's buffers.
  std::optional<transport::LocalRegistration> registration;  ///< Empty until a piece has wanted one.

 private:
  std::array<Ref<const datatype::Datatype>, 3> types_;
};

AdapterChannel::AdapterChannel(transport::RmaEndpoint& endpoint, int rank, job::Process process,
                               transport::RemoteMemory region, AccessErrors& errors)
    : endpoint_(endpoint), rank_(rank), process_(process), region_(region), errors_(errors) {}

AdapterChannel::~AdapterChannel() {
  endpoint_.forget(*this);
  for (const Ref<AccessRequest>& request : queue_) request->registration.reset();
}

Ref<request::Request> AdapterChannel::issue(base::Object& owner, const RmaAccess& access) {
  ++issued_;
  if (try_put_whole(access)) return {};
  auto request = base::make<AccessRequest>(owner, access, issued());
  queue_.push_back(request);
  post_queued();
  return request;
}

bool AdapterChannel::reached(AccessCount count, FlushCompletion completion) const {
  if (!queue_.empty() && queue_.front()->number <= count) return false;
  return std::ranges::none_of(posted_, [&](const PostedPiece& piece) {
    return piece.access <= count &&
           (completion == FlushCompletion::remote || (piece.request && piece.request->pending()));
  });
}

RmaOperation* AdapterChannel::take() {
  if (awaits_room_) return nullptr;
  RmaOperation* operation = endpoint_.take(*this);
  awaits_room_ = !operation;
  return operation;
}

void AdapterChannel::post(PostedPiece piece) {
  RmaOperation& operation = *piece.operation;
  operation.remote = {region_.address + piece.range.offset, region_.key};
  posted_.push_back(std::move(piece));
  endpoint_.post(operation, process_);
}

/// A short contiguous put, with nothing queued ahead of it, needs no request.
bool AdapterChannel::try_put_whole(const RmaAccess& access) {
  const Bytes size = access.size();
  if (access.opcode != Opcode::put || size > Bytes{RmaOperation::staging_size} || !access.target.contiguous() ||
      !queue_.empty()) {
    return false;
  }
  RmaOperation* operation = take();
  if (!operation) return false;
  operation->kind = RmaOperation::Kind::write;
  operation->local = operation->staging.first(size);
  datatype::pack(access.data, 0, operation->local);
  post({operation, issued(), {static_cast<Bytes>(access.target.start()), size}});
  return true;
}

void AdapterChannel::post_queued() {
  while (!queue_.empty()) {
    AccessRequest& request = *queue_.front();
    if (request.position == request.end) {
      request.finish_if_done();
      queue_.pop_front();
    } else if (!(is_accumulate(request.access.opcode) ? post_word(request) : post_run(request))) {
      return;
    }
  }
}

bool AdapterChannel::post_word(AccessRequest& request) {
  const RmaAccess& access = request.access;
  const WindowRange word = first_run(access.target, request.position, element_size(access));
  const auto overlaps = [&](const PostedPiece& other) {
    return other.range.offset < word.offset + word.size && word.offset < other.range.offset + other.range.size;
  };
  RmaOperation* operation = std::ranges::any_of(posted_, overlaps) ? nullptr : take();
  if (!operation) return false;
  PostedPiece piece{operation, request.number, word, Ref(request), request.position};
  piece.word.begin(access, request.position, endpoint_, *operation);
  if (fetches(access.opcode)) ++request.pieces_on_buffers;
  request.position += word.size;
  post(std::move(piece));
  return true;
}

/// A run goes through the operation's staging buffer if it fits, or if the origin's buffer cannot be registered.
bool AdapterChannel::post_run(AccessRequest& request) {
  RmaOperation* operation = take();
  if (!operation) return false;
  const RmaAccess& access = request.access;
  const bool writes = access.opcode == Opcode::put;
  const Buffer& origin = writes ? access.data : access.result;
  operation->kind = writes ? RmaOperation::Kind::write : RmaOperation::Kind::read;

  const auto most = static_cast<Bytes>(std::min<std::size_t>(endpoint_.largest_transfer(), longest_piece));
  WindowRange run = first_run(access.target, request.position, std::min(request.end - request.position, most));
  if (run.size > Bytes{RmaOperation::staging_size} && origin.addressable()) {
    if (!request.registration) {
      request.registration =
          endpoint_.register_local({origin.data(), static_cast<std::size_t>(access.size())}, operation->kind);
    }
    operation->registration = *request.registration;
  }
  if (operation->registration) {
    operation->local = {origin.data() + request.position, static_cast<std::size_t>(run.size)};
  } else {
    run.size = std::min<Bytes>(run.size, RmaOperation::staging_size);
    operation->local = operation->staging.first(run.size);
    if (writes) datatype::pack(origin, request.position, operation->local);
  }
  if (!writes || operation->registration) ++request.pieces_on_buffers;
  post({operation, request.number, run, Ref(request), std::exchange(request.position, request.position + run.size)});
  return true;
}

void AdapterChannel::on_ended(RmaOperation& operation, const base::Error* error) {
  const auto piece = std::ranges::find(posted_, &operation, &PostedPiece::operation);
  if (error) errors_.note(rank_, *error);
  if (AccessRequest* request = piece->request.get()) {
    const RmaAccess& access = request->access;
    const bool is_atomic = operation.kind == RmaOperation::Kind::atomic;
    if (error) {
      request->give_up(*error);
    } else if (is_atomic && piece->word.retry(access.update, operation)) {
      return endpoint_.post(operation, process_);
    } else if (fetches(access.opcode) && !operation.registration) {
      const std::span fetched =
          is_atomic ? std::span(operation.values().fetched).first(piece->range.size) : operation.local;
      datatype::unpack(fetched, access.result, piece->position);
    }
    if (fetches(access.opcode) || operation.registration) --request->pieces_on_buffers;
    request->finish_if_done();
  }
  posted_.erase(piece);
  endpoint_.give_back(operation);
  post_queued();
}

void AdapterChannel::on_room() {
  awaits_room_ = false;
  post_queued();
}

}  // namespace starling::rma
