// The frames of the point-to-point protocols, among sends, receives and cancellations of this rank's own.
#include "engine.hpp"
#include "pt2pt/engine.hpp"
#include "pt2pt/protocols/receive.hpp"
#include "pt2pt/protocols/send.hpp"

namespace starling::fuzz {
namespace {

enum class Call : std::uint8_t { send = static_cast<int>(Event::first_own), synchronous_send, receive, cancel };

struct Arguments {
  std::uint16_t size;
  std::uint8_t gapped = 0;
  std::uint8_t tag = 0;  ///< From 128 on, a receive has wildcards.
};

void make_call(Engine& engine, Call which, Arguments arguments) {
  if (which >= Call::cancel) {
    if (engine.operations.empty()) return;
    return std::next(engine.operations.begin(), arguments.size % std::ssize(engine.operations))->request->cancel();
  }
  pt2pt::PointToPointComm& comm = engine.comm();
  Engine::Operation& operation = engine.operations.emplace_back();
  const Buffer& buffer = operation.buffers.emplace_back(arguments.size % 4096, arguments.gapped % 2 == 1).get();
  Ref<pt2pt::Transfer> transfer;
  if (which == Call::receive) {
    const pt2pt::MatchKey exact{1, arguments.tag};
    transfer = base::make<pt2pt::Receive>(&comm, comm.matcher(),
                                          exact.widened(arguments.tag < 128 ? 0 : arguments.tag % 4), buffer);
  } else {
    transfer = base::make<pt2pt::Send>(&comm, pt2pt::peer_at(comm, 1), comm.envelope({arguments.tag}), buffer,
                                       which == Call::send ? pt2pt::SendMode::standard : pt2pt::SendMode::synchronous);
  }
  transfer->start();
  operation.request = transfer;
}

bool run_messages(std::string_view bytes) {
  Engine engine;
  return engine.play(Input(bytes), [&](int own, Input& input) {
    make_call(engine, static_cast<Call>(static_cast<int>(Call::send) + own), input.take<Arguments>());
  });
}

std::string call(Call which, Arguments arguments) { return bytes_of(which, arguments); }
transport::FrameHeader chunk(Bytes offset, Bytes size) { return pt2pt::to_header(pt2pt::Chunk{{}, {}, offset, size}); }

std::string registered_rts(Bytes size) {
  return frame_event(pt2pt::FrameKind::rts, pt2pt::to_header(pt2pt::Envelope{.flags{}, .source = 1}),
                     bytes_of(pt2pt::RegisteredRts{{size, 4096}, {}}));
}

Seeds message_seeds() {
  using enum pt2pt::FrameKind;
  const transport::FrameHeader envelope = pt2pt::to_header(pt2pt::Envelope{.flags{}, .source = 1});
  const auto request_to_send = [&](Bytes size) { return frame_event(rts, envelope, bytes_of(pt2pt::Rts{size, 4096})); };
  const std::string poll = bytes_of(Event::poll);
  const std::string block = bytes_of(Event::block_link);
  return {
      frame_event(eager, envelope, "early") + call(Call::receive, {9, 1}) + call(Call::receive, {2, 0, 131}) +
          frame_event(eager, envelope, "too long"),
      call(Call::receive, {20, 1}) + request_to_send(20) + frame_event(fragment, chunk(0, 0), "ten bytes.") +
          frame_event(fragment, chunk(10, 0), "ten bytes."),
      call(Call::receive, {4000, 1}) + request_to_send(4000) + frame_event(first_fragment, {}, "dropped") +
          frame_event(no_op, {}) + frame_event(ping, {}),
      call(Call::send, {3000}) + frame_event(cts_rest, chunk(0, 3000)) + poll,
      request_to_send(3000) + call(Call::receive, {2000}) + frame_event(fin_put, chunk(0, 2000)),
      request_to_send(3000) + frame_event(cancel_send, envelope, bytes_of(pt2pt::Cancellation{})),
      call(Call::send, {3000, 1}) + block + frame_event(cts, chunk(0, 1000)) + frame_event(fin_get, chunk(0, 2000)) +
          block + poll,
      call(Call::send, {3000}) + frame_event(cts, chunk(0, 3000), bytes_of(transport::RemoteMemory{})) +
          bytes_of(Event::end_write),
      call(Call::receive, {3000}) + registered_rts(3000) + bytes_of(Event::end_read),
      registered_rts(4000) + call(Call::receive, {3000}) + bytes_of(Event::fail_read) +
          frame_event(fin_put, chunk(0, 3000)),
      call(Call::synchronous_send, {0}) + call(Call::cancel, {0}) + frame_event(fin_get, chunk(0, 0)) +
          frame_event(cancel_succeeded, chunk(0, 0)),
      block + call(Call::send, {100}) + block + poll + frame_event(credit, chunk(0, 100)) +
          frame_event(match_ack, chunk(1, 0)),
  };
}

/// Most of these inputs would, if accepted, end a send while its data is still to be read.
Seeds message_traps() {
  using enum pt2pt::FrameKind;
  const std::string send = call(Call::send, {3000});
  const std::string write = frame_event(cts, chunk(0, 1000), bytes_of(transport::RemoteMemory{}));
  return {send + frame_event(cts, chunk(0, 3000)) + frame_event(fin_get, chunk(0, 3000)),
          send + frame_event(cts, chunk(0, 3000)) + frame_event(cts, chunk(0, 3000)),
          send + frame_event(cts, chunk(0, 0)) + frame_event(fin_get, chunk(0, 3000)),
          send + write + write,
          send + write + frame_event(withdraw_cts, chunk(0, 1000)),
          call(Call::receive, {3000}) + registered_rts(3000) + frame_event(fin_put, chunk(0, 3000)),
          frame_event(pong, {})};
}

const Registration message_harness({"message_frames", run_messages, message_seeds, message_traps});

}  // namespace
}  // namespace starling::fuzz
