#include "comm/session.hpp"

#include <algorithm>
#include <cctype>

#include "base/lock.hpp"
#include "comm/memory_kinds.hpp"
#include "comm/runtime.hpp"
#include "comm/world.hpp"
#include "pt2pt/drain.hpp"
#include "recovery/operations.hpp"

namespace starling::comm {
namespace {

constexpr std::array<std::string_view, 4> thread_level_names{"MPI_THREAD_SINGLE", "MPI_THREAD_FUNNELED",
                                                             "MPI_THREAD_SERIALIZED", "MPI_THREAD_MULTIPLE"};

bool equal_ignoring_case(std::string_view one, std::string_view other) {
  const auto lower = [](unsigned char character) { return std::tolower(character); };
  return std::ranges::equal(one, other, {}, lower, lower);
}

/// Locking cannot be switched on while another thread could be inside the library without locks.
bool may_turn_locks_on() {
  return !world_running() || base::single_threaded() || (thread_level() < ThreadLevel::serialized && on_main_thread());
}

std::string_view name_of(ThreadLevel level) {
  constexpr std::array levels{ThreadLevel::single, ThreadLevel::funneled, ThreadLevel::serialized,
                              ThreadLevel::multiple};
  return thread_level_names[std::ranges::find(levels, level) - levels.begin()];
}

}  // namespace

Session::Session(const Info* hints, const ErrorHandler& error_handler)
    : ErrorSubject(base::Kind::session, error_handler.checked_for(base::Kind::session)),
      requested_memory_kinds_(requested_memory_kinds(hints)) {
  if (const auto level = find_hint(hints, "thread_level");
      level && std::ranges::count(thread_level_names, *level) == 0) {
    fail(ErrorClass::info_value, "thread_level is \"{}\", but it must be the name of an MPI_THREAD_ constant", *level);
  }
  asserted_memory_kinds_.adopt(hints);
  if (may_turn_locks_on()) base::allow_threads();
  level_ = base::threads_allowed ? ThreadLevel::multiple : thread_level();
  acquire_runtime(job::Model::session);
}

void Session::finalize() {
  send_buffer_.detach();
  for (const Ref<const pt2pt::PointToPointComm>& comm : pt2pt::PointToPointComm::all()) {
    if (of(comm->peer_group()) != this) continue;
    pt2pt::finish_freed_receives(*comm);
    pt2pt::finish_transfers(*comm);
  }
  recovery::close_all_and_wait(this);
  release_runtime(job::Model::session);
}

Ref<Info> Session::hints() const {
  auto info = base::make<Info>();
  info->set("thread_level", name_of(level_));
  info->set(memory_kinds_key, memory_kinds());
  asserted_memory_kinds_.report(*info);
  return info;
}

std::string Session::memory_kinds() const { return supported_memory_kinds(requested_memory_kinds_); }

std::string_view Session::process_set(int n) {
  if (n < 0 || n >= std::ssize(process_sets)) {
    fail(ErrorClass::arg, "n is {}, but the session has {} process sets", n, process_sets.size());
  }
  return process_sets[n];
}

Ref<const Group> Session::group(std::string_view set_name) {
  const Ref<job::SessionBase> self(this);
  if (equal_ignoring_case(set_name, process_sets[0]))
    return base::make<Group>(job::Process{0}, job::current().size, 0, self);
  if (equal_ignoring_case(set_name, process_sets[1])) return base::make<Group>(this_process(), 1, 0, self);
  fail(ErrorClass::arg, "pset_name is \"{}\", but the process sets are {} and {}", set_name, process_sets[0],
       process_sets[1]);
}

Ref<Info> Session::describe(std::string_view set_name) {
  auto info = base::make<Info>();
  info->set("mpi_size", std::to_string(group(set_name)->size()));
  return info;
}

}  // namespace starling::comm
