#include "stream.hpp"

#include <algorithm>
#include <map>
#include <utility>

namespace stand_in {
namespace {

/// A default stream is listed under its context's handle.
using Streams = std::map<const void*, Stream>;

void run_pending(Stream& stream) {
  for (const Work& work : std::exchange(stream.pending, {})) work.run();
}

/// A context's default stream and its blocking streams wait for one another.
void run_streams_before(const Stream& stream) {
  if (stream.kind == Stream::Kind::non_blocking) return;
  for (auto& [handle, other] : the<Streams>()) {
    if (other.context == stream.context && other.kind != stream.kind && other.kind != Stream::Kind::non_blocking) {
      run_pending(other);
    }
  }
}

}  // namespace

void Stream::start(Work work) {
  run_streams_before(*this);
  pending.push_back(std::move(work));
}

void Stream::finish() {
  run_streams_before(*this);
  run_pending(*this);
}

Stream& stream_of(StreamHandle handle) {
  const Context& context = current_context();
  Streams& streams = the<Streams>();
  if (!handle) return streams.try_emplace(context.handle, Stream{&context, Stream::Kind::default_stream}).first->second;
  const auto found = streams.find(handle);
  if (found == streams.end()) misuse("the stream %p has been destroyed, or never existed", static_cast<void*>(handle));
  return found->second;
}

void prepare_to_free(Range range) {
  const auto uses_range = [&](const Work& work) { return work.from.overlaps(range) || work.to.overlaps(range); };
  for (auto& [handle, stream] : the<Streams>()) {
    if (std::ranges::none_of(stream.pending, uses_range)) continue;
    if (stream.kind != Stream::Kind::default_stream) {
      misuse("the memory at %#llx is freed while a copy that has not been waited for uses it", range.start);
    }
    stream.finish();
  }
}

void destroy_streams_of(const Context& context) {
  std::erase_if(the<Streams>(), [&](const auto& entry) { return entry.second.context == &context; });
}

STAND_IN_EXPORT Result cuStreamCreate(StreamHandle* handle, unsigned flags) {
  return call(__func__, [&] {
    const Context& context = current_context();
    require(flags <= stream_non_blocking);
    output(handle) = new_handle<StreamHandle>();
    the<Streams>().emplace(*handle, Stream{&context, flags == 0 ? Stream::Kind::blocking : Stream::Kind::non_blocking});
  });
}

STAND_IN_EXPORT Result cuStreamDestroy_v2(StreamHandle handle) {
  return call(__func__, [&] {
    require(handle != nullptr, Result::invalid_handle);
    stream_of(handle).finish();
    the<Streams>().erase(handle);
  });
}

STAND_IN_EXPORT Result cuStreamSynchronize(StreamHandle handle) {
  return call(__func__, [&] { stream_of(handle).finish(); });
}

STAND_IN_EXPORT Result cuCtxSynchronize() {
  return call(__func__, [&] {
    const Context& context = current_context();
    for (auto& [handle, stream] : the<Streams>()) {
      if (stream.context == &context) run_pending(stream);
    }
  });
}

}  // namespace stand_in
