// The part of a communicator that collectives need: its collective sequence.
#pragma once

#include <optional>
#include <utility>

#include "coll/sequence/collective_sequence.hpp"
#include "coll/sequence/registry.hpp"
#include "job/group.hpp"
#include "pt2pt/communicator.hpp"
#include "request/request.hpp"

namespace starling::coll {

class CollectiveComm : public pt2pt::PointToPointComm {
 public:
  [[nodiscard]] int size() const { return group().size(); }
  [[nodiscard]] bool inter() const { return inter_; }

  /// The sequence is made at the communicator's first collective.
  CollectiveSequence& sequence() {
    if (!sequence_) sequence_ = CollectiveRegistry::instance().open(*this);
    return **sequence_;
  }

  /// The request that the blocking collectives share, in a process with one thread. See CollectiveRequest::run.
  [[nodiscard]] Ref<request::Request>& blocking_request() { return blocking_request_; }

 protected:
  CollectiveComm(pt2pt::Context context, int rank, Ref<const job::Group> group,
                 const Ref<const job::Group>& remote_group, base::Handle predefined_handle = 0)
      : pt2pt::PointToPointComm(context, rank, std::move(group), remote_group, predefined_handle),
        inter_(remote_group) {}
  ~CollectiveComm() override {
    if (sequence_) CollectiveRegistry::instance().close(*sequence_);
  }

 private:
  std::optional<CollectiveRegistry::SequenceIterator> sequence_;
  Ref<request::Request> blocking_request_;
  bool inter_;
};

}  // namespace starling::coll
