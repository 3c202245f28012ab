// The message engine as rank 0 of two, on a network that is only pretended: rank 1 is whatever the input says.
#pragma once

#include <functional>
#include <list>

#include "harness.hpp"
#include "message/scope.hpp"
#include "message/transfer.hpp"

namespace starling::fuzz {

/// The most that a frame carries here. It is small, so that short inputs reach the protocols for long data.
inline constexpr std::uint32_t frame_capacity = 1024 + 64;

/// What an input does next. Each harness has its own meanings for those from `first_own` on.
enum class Event : std::uint8_t { frame, poll, block_link, end_write, fail_write, first_own };

std::string frame_event(message::FrameKind kind, const transport::Header& header, const std::string& payload = {});

/// Memory for `size` bytes, together or with gaps. It requires the gaps and its surroundings to stay as they were.
class UserBuffer {
 public:
  UserBuffer(Bytes size, bool gapped);
  UserBuffer(const UserBuffer&) = delete;
  ~UserBuffer();

  [[nodiscard]] const Buffer& get() const { return buffer_; }

 private:
  std::vector<std::byte> memory_;
  Ref<datatype::Datatype> type_;
  Buffer buffer_;
};

/// One at a time. It starts afresh, and clears away whatever is under way at its end.
class Engine {
 public:
  Engine();
  Engine(const Engine&) = delete;
  ~Engine();

  /// Its context is all zeros.
  [[nodiscard]] message::Scope& scope() const { return *scope_; }

  /// As with a user's, the buffers and the request are freed as soon as that is complete.
  struct Operation {
    std::list<UserBuffer> buffers;
    Ref<message::Request> request;
  };
  std::list<Operation> operations;

  /// Plays the input's events, and leaves the harness's own to `act`, numbered from zero. False if a frame is refused.
  bool play(Input input, const std::function<void(int, Input&)>& act);

  /// Ends the receives that are posted, while their observers still exist.
  void end_receives();

 private:
  Ref<message::Scope> scope_;
};

}  // namespace starling::fuzz
