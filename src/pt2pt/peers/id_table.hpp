// Numbers for the operations that a peer's frames refer to, so that no pointer crosses the wire.
#pragma once

#include <cstddef>
#include <vector>

#include "base/error.hpp"
#include "pt2pt/protocols/frames.hpp"

namespace starling::pt2pt {

template <typename Operation>
class IdTable {
 public:
  TransferId add(Operation& operation) {
    if (free_.empty()) {
      operations_.push_back(&operation);
      return static_cast<TransferId>(operations_.size() - 1);
    }
    const TransferId id = free_.back();
    free_.pop_back();
    operations_[static_cast<std::size_t>(id)] = &operation;
    return id;
  }

  /// The number comes from a frame, so it is checked.
  Operation& operator[](TransferId id) const {
    const auto index = static_cast<std::size_t>(id);
    if (index >= operations_.size() || !operations_[index]) {
      fail(ErrorClass::intern, "a frame names no pending operation");
    }
    return *operations_[index];
  }

  void remove(TransferId id) {
    operations_[static_cast<std::size_t>(id)] = nullptr;
    free_.push_back(id);
  }

  [[nodiscard]] bool empty() const { return free_.size() == operations_.size(); }

  [[nodiscard]] std::vector<TransferId> ids() const {
    std::vector<TransferId> in_use;
    for (std::size_t index = 0; index < operations_.size(); ++index) {
      if (operations_[index]) in_use.push_back(static_cast<TransferId>(index));
    }
    return in_use;
  }

  void for_each(auto visit) const {
    for (Operation* operation : operations_) {
      if (operation) visit(*operation);
    }
  }

 private:
  std::vector<Operation*> operations_;
  std::vector<TransferId> free_;
};

}  // namespace starling::pt2pt
