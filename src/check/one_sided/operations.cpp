#include "check/one_sided/operations.hpp"

#include "base/text.hpp"
#include "check/byte_runs.hpp"
#include "check/checked_call.hpp"
#include "check/one_sided/conflicts.hpp"
#include "check/padding.hpp"
#include "check/signatures.hpp"

namespace starling::check {
namespace {

AccessKind kind_of(const Buffer& target, const BufferUse& buffers, const datatype::Operation* operation) {
  using Action = AccessKind::Action;
  const bool fetches = !buffers.writes.empty();
  if (!operation && (buffers.reads.empty() || !fetches)) return {.action = fetches ? Action::get : Action::put};
  return {.action = fetches ? Action::get_accumulate : Action::accumulate,
          .format = target.type->element().format,
          .element_size = target.type->element().size,
          .operation = operation ? datatype::Operator{operation->handle()} : datatype::Operator::replace};
}

void compare_signatures(const Buffer& origin, const Buffer& target, Bytes size, const CallSite& site) {
  if (SignatureCode(origin, size).agrees_with({target, size})) return;
  report(FindingKind::signature, site, [&] {
    return base::format("the type signatures differ: the data is {} at the origin, but {} at the target",
                        describe_signature(origin, size), describe_signature(target, size));
  });
}

}  // namespace

void check_access(rma::Window& window, const rma::Target& target, const std::shared_ptr<BufferUse>& buffers,
                  const datatype::Operation* operation, const request::Request* pending) {
  const CallSite& site = buffers->site();
  AccessKind kind = kind_of(target.buffer, *buffers, operation);
  const Buffer& origin = kind.fetches() ? buffers->writes.front() : buffers->reads.front();
  const Bytes size = kind.fetches() ? target.buffer.size() : origin.size();
  if (!kind.updates()) CheckedCall::current().publishes_nothing();
  if (size == 0) return;
  check_padding(*target.buffer.type, site);
  compare_signatures(origin, target.buffer, size, site);
  if (kind.fetches() && pending) pending->wait();

  Buffer placed = target.buffer;
  placed.address = target.displacement * window.region(target.rank).unit;
  // The members of a pair may be separate runs.
  const bool runs_have_whole_elements = kind.atomic() && placed.type->element().family != datatype::TypeFamily::pair;
  const LockedWindow state(window);
  const std::string_view name = state.name_of(site);
  ++state.all().clock.actions;
  const bool is_whole = for_each_run(placed, size, state->accesses.limit(), [&](ByteInterval run) {
    if (runs_have_whole_elements) kind.misalignment = run.start % kind.element_size;
    const Access access{static_cast<Bytes>(run.start), static_cast<Bytes>(run.end), kind, window.comm().rank(), name};
    if (const auto conflict = state->accesses.issue(target.rank, access)) {
      report_conflict(window, target.rank, *conflict, site);
    }
    return true;
  });
  if (!is_whole) state->accesses.note_truncation(target.rank);
  state->accesses.watch(target.rank, buffers);
}

void complete_with_request(rma::Window& window, int target, const BufferUse& buffers) {
  if (buffers.writes.empty()) return;
  const LockedWindow state(window);
  if (state->accesses.complete_fetches(target)) state->atomic_fetch.note(state.all().clock);
}

}  // namespace starling::check
