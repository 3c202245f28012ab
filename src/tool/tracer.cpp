#include "tool/tracer.hpp"

#include <algorithm>
#include <atomic>

#include "recording/trace_file.hpp"

namespace starling::tool::profile {
namespace {

using recording::Event;

/// The memory that a stream's count takes. It is charged to the share, which thereby bounds the number of streams.
constexpr std::size_t stream_size = 64;

constinit thread_local std::uint32_t thread_number = 0;  ///< From one, once the thread has had an event.

}  // namespace

Tracer::Tracer(recording::Header& header, std::span<Event> events, std::size_t share)
    : header_(header), events_(events), unspent_(share) {
  spend(recording::rank_size_in_trace);
}

std::size_t Tracer::most_events(std::size_t share) {
  const auto size_of = [](Event::Kind kind) { return recording::size_in_trace({.kind = kind}, {}); };
  return share / std::min({size_of(Event::Kind::call), size_of(Event::Kind::send), size_of(Event::Kind::receive)});
}

std::size_t Tracer::StreamHash::operator()(const Stream& stream) const {
  return stream.context +
         0x9E3779B97F4A7C15 *
             (2 * std::uint64_t{static_cast<std::uint32_t>(stream.peer)} + static_cast<std::uint64_t>(stream.kind)) +
         static_cast<std::uint32_t>(stream.tag);
}

void Tracer::add_call(SiteNumber number, const recording::Site& site, recording::Nanoseconds start,
                      recording::Nanoseconds end) {
  if (header_.trace_full == 0) add({.site = number, .start = start, .end = end}, site);
}

void Tracer::add_send(const Operation& operation, bool shown) {
  if (header_.trace_full != 0) return;
  const Event event{
      .kind = Event::Kind::send, .tag = operation.send_tag, .bytes = static_cast<std::uint64_t>(operation.read.size)};
  add_message(operation, event, operation.comm->peer_group()[operation.destination], shown);
}

void Tracer::add_receive(const Operation& operation, job::Process sender, const request::Status& status, bool shown) {
  if (header_.trace_full != 0) return;
  add_message(operation, {.kind = Event::Kind::receive, .end = recording::host_time(), .tag = status.tag}, sender,
              shown);
}

void Tracer::add_message(const Operation& operation, Event event, job::Process peer, bool shown) {
  if (job::is_connected_process(peer)) return;
  event.site = operation.site;
  event.start = recording::host_time(operation.started);
  event.end = std::max(event.end, event.start);
  event.context = operation.comm->context().low;
  event.peer = static_cast<int>(peer);
  const auto [count, is_new] = counts_.try_emplace({event.kind, event.context, event.peer, event.tag});
  event.ordinal = count->second++;
  if (is_new) spend(stream_size);
  if (shown) add(event, {});
}

void Tracer::add(Event event, const recording::Site& site) {
  if (!spend(recording::size_in_trace(event, site))) return;
  if (thread_number == 0) thread_number = ++threads_;
  event.thread = thread_number - 1;
  events_[header_.event_count] = event;
  std::atomic_signal_fence(std::memory_order_release);  // The process may be killed between any two stores.
  ++header_.event_count;
}

bool Tracer::spend(std::size_t bytes) {
  if (bytes > unspent_) header_.trace_full = 1;
  unspent_ = header_.trace_full != 0 ? 0 : unspent_ - bytes;
  return header_.trace_full == 0;
}

}  // namespace starling::tool::profile
