// Adds calls and messages to a recording's events, until they would fill this rank's share of the trace.
#pragma once

#include <span>
#include <unordered_map>

#include "recording/layout.hpp"
#include "tool/profiled_call.hpp"

namespace starling::tool::profile {

/// The caller locks it. With a share of zero it does nothing.
class Tracer {
 public:
  /// `share` is in bytes of the file, and `events` has room for `most_events(share)`.
  Tracer(recording::Header& header, std::span<recording::Event> events, std::size_t share);

  static std::size_t most_events(std::size_t share);

  void add_call(SiteNumber number, const recording::Site& site, recording::Nanoseconds start,
                recording::Nanoseconds end);

  // A message that is not `shown` is still counted, since its other end may be shown.
  void add_send(const Operation& operation, bool shown);
  void add_receive(const Operation& operation, job::Process sender, const request::Status& status, bool shown);

 private:
  struct Stream {
    recording::Event::Kind kind;
    std::uint64_t context;
    int peer;
    int tag;

    bool operator==(const Stream&) const = default;
  };
  struct StreamHash {
    std::size_t operator()(const Stream& stream) const;
  };

  void add_message(const Operation& operation, recording::Event event, job::Process peer, bool shown);
  void add(recording::Event event, const recording::Site& site);
  bool spend(std::size_t bytes);

  recording::Header& header_;
  std::span<recording::Event> events_;
  std::size_t unspent_;
  std::unordered_map<Stream, std::uint64_t, StreamHash> counts_;
  std::uint32_t threads_ = 0;
};

}  // namespace starling::tool::profile
