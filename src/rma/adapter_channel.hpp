// One origin's accesses to one target's region through the adapters of a fabric, which need nothing of the target. The
// caller holds the network's lock. No function here blocks.
//
// An access is cut into pieces, each of which is a contiguous run of the target's memory, or one word of an accumulate.
// Pieces are posted in order but may take effect in any, so a word waits for an earlier update of the same word.
#pragma once

#include <cstdint>
#include <deque>
#include <vector>

#include "request/request.hpp"
#include "rma/access_errors.hpp"
#include "rma/adapter_atomics.hpp"

namespace starling::rma {

enum class FlushCompletion : bool { local, remote };

class AdapterChannel final : private transport::RmaClient {
 public:
  /// The endpoint must have connected to the process.
  AdapterChannel(transport::RmaEndpoint& endpoint, int rank, job::Process process, transport::RemoteMemory region,
                 AccessErrors& errors);
  AdapterChannel(const AdapterChannel&) = delete;
  AdapterChannel& operator=(const AdapterChannel&) = delete;
  ~AdapterChannel();

  [[nodiscard]] job::Process process() const { return process_; }

  /// The origin's buffers are on the host, and all the elements of an accumulate are words. Returns a request that
  /// completes when those buffers may be reused, or null if they may be already. Failures go to the window's errors and
  /// to the request.
  Ref<request::Request> issue(base::Object& owner, const RmaAccess& access);

  /// Whether some piece has yet to be posted.
  [[nodiscard]] bool is_backed_up() const { return !queue_.empty(); }

  enum class AccessCount : std::uint64_t {};
  [[nodiscard]] AccessCount issued() const { return AccessCount{issued_}; }
  /// Whether this many accesses are complete, or have failed.
  [[nodiscard]] bool reached(AccessCount count, FlushCompletion completion) const;

 private:
  class AccessRequest;

  struct PostedPiece {
    transport::RmaOperation* operation;
    AccessCount access;
    WindowRange range;
    Ref<AccessRequest> request{};  ///< Null for a put that has needed none.
    Bytes position = 0;            ///< Where the piece starts in the packed form.
    WordUpdate word{};
  };

  void on_ended(transport::RmaOperation& operation, const base::Error* error) override;
  void on_room() override;

  transport::RmaOperation* take();
  void post(PostedPiece piece);
  bool try_put_whole(const RmaAccess& access);
  void post_queued();
  bool post_word(AccessRequest& request);
  bool post_run(AccessRequest& request);

  transport::RmaEndpoint& endpoint_;
  int rank_;
  job::Process process_;
  transport::RemoteMemory region_;
  AccessErrors& errors_;

  std::uint64_t issued_ = 0;
  std::deque<Ref<AccessRequest>> queue_;  ///< The accesses that have more to post.
  std::vector<PostedPiece> posted_;       ///< These are in order, and few.
  bool awaits_room_ = false;
};

}  // namespace starling::rma
