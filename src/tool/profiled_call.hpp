// What a call's record (call.hpp) passes on to the profile: the call's time, and the operation that it starts.
#pragma once

#include "base/clock.hpp"
#include "pt2pt/communicator.hpp"
#include "recording/samples.hpp"
#include "request/status.hpp"

namespace starling::tool::profile {

/// The size of a call's data.
struct Volume {
  Bytes size = 0;
  Bytes on_device = 0;  ///< The part of it that is in the memory of GPUs.
};

using recording::SiteNumber;

/// Times one call, from construction to destruction.
class CallTimer {
 public:
  /// A nested call comes from a user's callback, and its time is already part of the outer call's.
  CallTimer(const char* procedure, const void* return_address, bool nested);
  CallTimer(const CallTimer&) = delete;
  CallTimer& operator=(const CallTimer&) = delete;
  ~CallTimer();

  /// It is `none` unless a profile or a trace was asked for.
  [[nodiscard]] SiteNumber site() const { return site_; }
  [[nodiscard]] base::Clock::time_point started() const { return started_; }

 private:
  SiteNumber site_ = SiteNumber::none;
  bool nested_;
  bool timed_ = false;  ///< Whether recording was on at the start.
  base::Clock::time_point started_{};
};

/// What a call sends, receives or accesses. A request keeps its call's operation, and may start it many times.
struct Operation {
  SiteNumber site = SiteNumber::none;
  base::Clock::time_point started{};
  Volume read{};
  Volume written{};
  bool reads = false;
  bool communicates = false;  ///< It sends to other ranks, or accesses their windows.
  bool receives = false;      ///< It receives a message, whose size is known only at completion.

  // Only a point-to-point operation has these.
  Ref<const pt2pt::PointToPointComm> comm{};
  int destination = pt2pt::no_process;
  int send_tag = 0;

  void record_start() const;
  /// For each start of a persistent request.
  void restart();
  void complete(const request::Status& status) const;
};

}  // namespace starling::tool::profile
