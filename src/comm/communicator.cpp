#include "comm/communicator.hpp"

#include <algorithm>
#include <array>
#include <atomic>

#include "comm/attributes.hpp"
#include "comm/internal_context.hpp"
#include "comm/memory_kinds.hpp"
#include "comm/session.hpp"
#include "job/job.hpp"
#include "recovery/operations.hpp"

namespace starling::comm {
namespace {

constexpr std::array<std::string_view, 5> assertion_keys{"mpi_assert_no_any_tag", "mpi_assert_no_any_source",
                                                         "mpi_assert_exact_length", "mpi_assert_allow_overtaking",
                                                         "mpi_assert_strict_persistent_collective_ordering"};

/// `owner` is 0 for the job as a whole, or 1 + rank for one process.
Context root_context(int owner) { return Context{job::current().id, 0}.derive(owner); }

pt2pt::SendBuffer* session_buffer(const Group& group) {
  Session* session = Session::of(group);
  return session ? &session->send_buffer() : nullptr;
}

}  // namespace

Communicator::Communicator(Context context, int rank, Ref<const Group> group, const Ref<const Group>& remote_group,
                           Ref<const ErrorHandler> error_handler, base::Handle predefined_handle)
    : CollectiveComm(context, rank, std::move(group), remote_group, predefined_handle),
      ErrorSubject(base::Kind::communicator, std::move(error_handler)),
      send_buffer_(session_buffer(this->group())) {
  if (const Session* session = Session::of(this->group())) {
    asserted_memory_kinds_.inherit(session->asserted_memory_kinds());
  }
  // The revocation came first, when this process could not pass it on. Its sender may have died since.
  if (revoked()) recovery::revoke(*this);
}

Context Communicator::next_context() {
  if (agreements_ == 0) return context().derive(++children_);
  return internal_context(*this, InternalTraffic::children).derive(agreements_).derive(++children_);
}

// The memory kinds are handled without the lock in these two, since they may wait for the dynamic linker's.
Ref<Info> Communicator::hints() const {
  auto info = base::make<Info>();
  {
    const base::Lock lock(mutex_);
    for (std::size_t bit = 0; bit < assertion_keys.size(); ++bit) {
      info->set(assertion_keys[bit], assertions_ >> bit & 1 ? "true" : "false");
    }
  }
  const Session* session = Session::of(group());
  info->set(memory_kinds_key, session ? session->memory_kinds() : provided_memory_kinds());
  asserted_memory_kinds_.report(*info);
  return info;
}

void Communicator::set_hints(const Info* hints) {
  asserted_memory_kinds_.adopt(hints);
  const base::Lock lock(mutex_);
  for (std::size_t bit = 0; bit < assertion_keys.size(); ++bit) {
    const auto value = find_hint(hints, assertion_keys[bit]);
    if (value == "true") assertions_ |= 1U << bit;
    if (value == "false") assertions_ &= ~(1U << bit);
  }
}

void Communicator::release_attachments() {
  Attributes(*this).clear();
  if (send_buffer_.attached()) send_buffer_.detach();
}

void Communicator::prepare_to_free() {
  release_attachments();
  if (agreements_ > 0) recovery::close(*this);
}

Comparison compare(const Communicator& first, const Communicator& second) {
  if (&first == &second) return Comparison::identical;
  if (first.inter() != second.inter()) return Comparison::unequal;
  return std::max({Comparison::congruent, compare(first.group(), second.group()),
                   first.inter() ? compare(first.peer_group(), second.peer_group()) : Comparison::identical});
}

Context job_context() { return root_context(0); }

Context unique_context() {
  static std::atomic<std::uint64_t> count = 0;
  return root_context(1 + job::current().rank).derive(count++);
}

}  // namespace starling::comm
