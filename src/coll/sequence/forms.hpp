// Runs a collective from coll/algorithms/collectives.hpp in its blocking, nonblocking or persistent form:
//
//   coll::run<coll::broadcast>(comm, buffer, root);
//   coll::run<coll::barrier>({comm, coll::CollectiveKind::finalize});
//   Ref<request::Request> request = coll::start<coll::broadcast>(comm, buffer, root);
//
// A request keeps copies of the arguments, and references to the datatypes and the operation in them.
//
// This header is the entry to coll/, whose folders are, from the top:
// - sequence/ numbers a communicator's calls, detects mismatched ones, and runs each call as a request.
// - algorithms/ has the algorithms, and chooses among them.
// - shm/ has the shared-memory collective segment, which some algorithms use in place of messages.
#pragma once

#include <optional>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "coll/algorithms/collectives.hpp"
#include "coll/algorithms/segment_use.hpp"
#include "coll/sequence/collective_request.hpp"
#include "progress/engine.hpp"

namespace starling::coll {

/// Calls `visit` on every counted object that an argument of a collective points to.
void for_each_object(const auto& /*argument*/, auto /*visit*/) {}
void for_each_object(const Buffer& buffer, auto visit) { visit(*buffer.type); }
void for_each_object(const Reduction& reduction, auto visit) {
  visit(reduction.operation());
  visit(reduction.type());
}
void for_each_object(const Blocks& blocks, auto visit) {
  if (blocks.regular()) visit(*blocks[0].type);
  for (const Buffer& block : blocks.listed()) visit(*block.type);
}
template <typename Argument>
void for_each_object(const std::optional<Argument>& argument, auto visit) {
  if (argument) for_each_object(*argument, visit);
}

/// A collective that outlives its call, and so keeps its arguments.
template <typename... Parameters>
class StoredCollectiveRequest final : public CollectiveRequest {
 public:
  using Algorithm = Coroutine (*)(Exchange&, Parameters...);

  StoredCollectiveRequest(const CollectiveCall& call, CollectiveForm form, Algorithm algorithm, SegmentUse use,
                          std::remove_cvref_t<Parameters>... arguments)
      : CollectiveRequest(call.comm, form), algorithm_(algorithm), use_(use), arguments_(std::move(arguments)...) {
    enter(call, form);
    visit_objects([](const base::Object& object) { object.retain(); });
  }
  ~StoredCollectiveRequest() override {
    visit_objects([](const base::Object& object) { object.release(); });
  }

  void start() override { launch({*this, use_}); }

  Coroutine operator()(Exchange& exchange) const {
    return std::apply([&](const auto&... arguments) { return algorithm_(exchange, arguments...); }, arguments_);
  }

 private:
  void visit_objects(auto visit) {
    std::apply([&](const auto&... arguments) { (for_each_object(arguments, visit), ...); }, arguments_);
  }

  Algorithm algorithm_;
  SegmentUse use_;
  std::tuple<std::remove_cvref_t<Parameters>...> arguments_;
};

template <typename... Parameters, typename... Arguments>
auto store(const CollectiveCall& call, CollectiveForm form, Coroutine (*algorithm)(Exchange&, Parameters...),
           SegmentUse use, Arguments&&... arguments) {
  return base::make<StoredCollectiveRequest<Parameters...>>(call, form, algorithm, use,
                                                            std::forward<Arguments>(arguments)...);
}

/// Another thread may free a datatype or an operation during a blocking call.
template <typename... Arguments>
[[gnu::noinline]] void run_among_threads(const CollectiveCall& call, const BoundAlgorithm& algorithm,
                                         const Arguments&... arguments) {
  std::vector<Ref<const base::Object>> kept;
  (for_each_object(arguments, [&](const base::Object& object) { kept.emplace_back(object); }), ...);
  CollectiveRequest::run(call, algorithm);
}

template <auto Algorithm, typename... Arguments>
void run(const CollectiveCall& call, const Arguments&... arguments) {
  if (moves_nothing<Algorithm>(arguments...) && !call.comm.inter() && !call.precheck) {
    call.comm.sequence().enter(CollectiveForm::blocking, call.identity);
    call.comm.require_not_revoked();
    return;
  }
  const auto function = [&](Exchange& exchange) { return Algorithm(exchange, arguments...); };
  const BoundAlgorithm algorithm(function, segment_use_of<Algorithm>(arguments...));
  base::concurrent() ? run_among_threads(call, algorithm, arguments...) : CollectiveRequest::run(call, algorithm);
}

template <auto Algorithm, typename... Arguments>
Ref<request::Request> start(const CollectiveCall& call, Arguments&&... arguments) {
  const SegmentUse use = segment_use_of<Algorithm>(arguments...);
  auto request = store(call, CollectiveForm::nonblocking, Algorithm, use, std::forward<Arguments>(arguments)...);
  request->start();
  progress::retry_refused_frames();
  return request;
}

template <auto Algorithm, typename... Arguments>
Ref<request::Request> prepare(const CollectiveCall& call, Arguments&&... arguments) {
  const SegmentUse use = segment_use_of<Algorithm>(arguments...);
  return store(call, CollectiveForm::persistent, Algorithm, use, std::forward<Arguments>(arguments)...);
}

}  // namespace starling::coll
