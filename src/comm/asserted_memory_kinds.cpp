#include "comm/asserted_memory_kinds.hpp"

#include <mutex>
#include <set>
#include <utility>

#include "base/singleton.hpp"
#include "comm/memory_kinds.hpp"

namespace starling::comm {

const AssertedMemoryKinds::List* AssertedMemoryKinds::keep(List list) {
  struct KeptLists {
    std::mutex mutex;
    std::set<List> lists;
  };
  auto& kept = base::singleton<KeptLists>();
  const std::lock_guard lock(kept.mutex);
  return &*kept.lists.insert(std::move(list)).first;
}

void AssertedMemoryKinds::adopt(const Info* hints) {
  const auto kinds = find_hint(hints, asserted_memory_kinds_key);
  if (!kinds) return;
  if (are_known_memory_kinds(*kinds)) {
    list_ = keep({*kinds, are_host_memory_kinds(*kinds)});
  } else if (const List* earlier = list_) {
    // The standard leaves the earlier hint in place, but the user has withdrawn its promise.
    list_ = keep({earlier->text, false});
  }
}

void AssertedMemoryKinds::report(Info& hints) const {
  if (const List* list = list_) hints.set(asserted_memory_kinds_key, list->text);
}

}  // namespace starling::comm
