// MPI sessions. Each is independent of the world model and of other sessions.
//
// All sessions share one engine, and each may run on a different thread, so a session provides MPI_THREAD_MULTIPLE
// whenever that is safe. A group records the session that it derives from, and a communicator belongs to its group's
// session.
#pragma once

#include <array>
#include <string>
#include <string_view>

#include "comm/asserted_memory_kinds.hpp"
#include "comm/error_handler.hpp"
#include "comm/groups.hpp"
#include "comm/info.hpp"
#include "pt2pt/send_buffer.hpp"

namespace starling::comm {

enum class ThreadLevel : int;

class Session final : public job::SessionBase, public ErrorSubject {
 public:
  static constexpr std::array<std::string_view, 2> process_sets{"mpi://WORLD", "mpi://SELF"};

  /// `hints` may be null.
  Session(const Info* hints, const ErrorHandler& error_handler);

  /// Returns null for a group of the world model.
  static Session* of(const Group& group) { return static_cast<Session*>(group.session().get()); }

  void finalize();

  [[nodiscard]] Ref<Info> hints() const;
  /// The value of mpi_memory_alloc_kinds, for the session and for every object that derives from it.
  [[nodiscard]] std::string memory_kinds() const;
  /// Each of the session's communicators starts with this assertion.
  [[nodiscard]] const AssertedMemoryKinds& asserted_memory_kinds() const { return asserted_memory_kinds_; }
  pt2pt::SendBuffer& send_buffer() { return send_buffer_; }

  // These throw an Error of class arg if there is no such process set. Names are compared without regard to case.
  static std::string_view process_set(int n);
  [[nodiscard]] Ref<const Group> group(std::string_view set_name);
  [[nodiscard]] Ref<Info> describe(std::string_view set_name);

 private:
  ThreadLevel level_;
  std::string requested_memory_kinds_;
  AssertedMemoryKinds asserted_memory_kinds_;
  pt2pt::SendBuffer send_buffer_;
};

}  // namespace starling::comm
