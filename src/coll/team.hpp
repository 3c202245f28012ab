// The ranks that take part in collectives together: the part of a communicator that collectives need.
#pragma once

#include <utility>

#include "coll/logbook.hpp"
#include "job/group.hpp"
#include "message/scope.hpp"

namespace starling::coll {

class Team : public message::Scope {
 public:
  /// This process's own group. peers() is the remote one, if there is one.
  [[nodiscard]] const job::Group& group() const { return *group_; }
  [[nodiscard]] int size() const { return group_->size(); }
  [[nodiscard]] bool inter() const { return inter_; }

  /// Made for the first collective.
  Logbook& logbook() {
    if (!logbook_) logbook_ = &Logbook::open(*this);
    return *logbook_;
  }

 protected:
  /// `remote_group` is null unless this is an inter-communicator, whose two sides have one context.
  Team(message::Context context, int rank, Ref<const job::Group> group, const Ref<const job::Group>& remote_group,
       base::Handle predefined_handle = 0)
      : Scope(context, rank, remote_group ? remote_group : group, predefined_handle),
        group_(std::move(group)),
        inter_(remote_group) {}
  ~Team() override {
    if (logbook_) logbook_->close();
  }

 private:
  Ref<const job::Group> group_;
  Logbook* logbook_ = nullptr;
  bool inter_;
};

}  // namespace starling::coll
