// The message engine as rank 0 of two, on a mock network. The input plays rank 1.
#pragma once

#include <functional>
#include <list>

#include "harness.hpp"
#include "pt2pt/communicator.hpp"
#include "pt2pt/protocols/transfer.hpp"

namespace starling::fuzz {

/// The most that a frame carries here. It is small, so that short inputs reach the protocols for long data.
inline constexpr std::uint32_t frame_capacity = 1024 + 64;

/// What an input does next. Each harness has its own meanings for those from `first_own` on.
enum class Event : std::uint8_t { frame, poll, block_link, end_write, fail_write, end_read, fail_read, first_own };

std::string frame_event(pt2pt::FrameKind kind, const transport::FrameHeader& header, const std::string& payload = {});

/// Memory for `size` bytes, contiguous or with gaps. The destructor checks that the gaps and guard bytes are untouched.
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

/// Only one may exist at a time. It starts afresh, and its destructor clears away whatever is still under way.
class Engine {
 public:
  Engine();
  Engine(const Engine&) = delete;
  ~Engine();

  /// The communicator's context is all zeros.
  [[nodiscard]] pt2pt::PointToPointComm& comm() const { return *comm_; }

  /// The buffers and the request are freed as soon as the request is complete, as a user might do.
  struct Operation {
    std::list<UserBuffer> buffers;
    Ref<request::Request> request;
  };
  std::list<Operation> operations;

  /// Plays the input's events, and leaves the harness's own to `act`, numbered from zero. False if a frame is refused.
  bool play(Input input, const std::function<void(int, Input&)>& act);

  /// Ends the receives that are posted, while their observers still exist.
  void end_receives();

 private:
  Ref<pt2pt::PointToPointComm> comm_;
};

}  // namespace starling::fuzz
