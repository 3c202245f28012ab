// The hint mpi_assert_memory_alloc_kinds of one object: the user's promise that all its buffers are of certain kinds.
// If none of those is a GPU's, Starling does not ask any driver about them.
#pragma once

#include <atomic>
#include <string>

#include "comm/info.hpp"

namespace starling::comm {

/// Any thread may use this at any time.
class AssertedMemoryKinds {
 public:
  /// Takes the hint, if it is there and names only kinds that are supported here. `hints` may be null.
  void adopt(const Info* hints);
  void inherit(const AssertedMemoryKinds& parent) { list_ = parent.list_.load(); }

  /// Sets the hint, if one has been adopted.
  void report(Info& hints) const;

  [[nodiscard]] bool exclude_devices() const {
    const List* list = list_;
    return list && list->has_only_host_memory;
  }

 private:
  /// Each distinct list is kept once, for good, so that a communicator needs only a pointer.
  struct List {
    std::string text;
    bool has_only_host_memory;

    auto operator<=>(const List&) const = default;
  };

  static const List* keep(List list);

  std::atomic<const List*> list_ = nullptr;
};

}  // namespace starling::comm
