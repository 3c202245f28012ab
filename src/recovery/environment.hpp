// All that agreement and revocation know of the world, so that the same code runs in the library and in a simulator.
//
// They assume this much:
// - Messages between two living processes arrive, in order. Any number of a dead process's last messages may be lost.
// - The failure detector is perfect. Every process is told of every end, at a time of its own, and gets no message
//   from that process afterwards.
#pragma once

#include <optional>

#include "job/group.hpp"
#include "recovery/message.hpp"

namespace starling::recovery {

/// A communicator's processes, in an order that is the same at all of them.
struct Members {
  Ref<const job::Group> first;
  Ref<const job::Group> second;  ///< Null unless it is an inter-communicator.
  int own = 0;                   ///< This process's index.

  [[nodiscard]] int size() const { return first->size() + (second ? second->size() : 0); }
  Process operator[](int index) const {
    return index < first->size() ? (*first)[index] : (*second)[index - first->size()];
  }
};

/// None of these may call back into the state machines.
class Environment {
 public:
  /// A message to a process that has ended is dropped.
  virtual void send(Process recipient, const Message& message) = 0;

  /// Whether this process has been told that the other has failed or finalised.
  [[nodiscard]] virtual bool has_ended(Process process) const = 0;

  virtual void on_decided(Context context, std::uint64_t number, const Value& decision) = 0;

  /// Revokes the communicator in this process, whether or not it exists here. Returns its members if it does.
  virtual std::optional<Members> revoke_here(Context context) = 0;

 protected:
  ~Environment() = default;
};

}  // namespace starling::recovery
