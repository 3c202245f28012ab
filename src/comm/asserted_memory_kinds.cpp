#include "comm/asserted_memory_kinds.hpp"

#include <map>
#include <mutex>

#include "base/singleton.hpp"
#include "base/system_file.hpp"
#include "comm/memory_kinds.hpp"

namespace starling::comm {
namespace {

bool has_only_host_memory(std::string_view kinds) {
  while (!kinds.empty()) {
    const std::string_view kind = base::take_field(kinds, ',');
    if (kind != "system" && !kind.starts_with("mpi") && !kind.ends_with(":host")) return false;
  }
  return true;
}

}  // namespace

void AssertedMemoryKinds::adopt(const Info* hints) {
  struct KnownLists {
    std::mutex mutex;
    std::map<std::string, List> by_text;
  };
  const auto kinds = find_hint(hints, asserted_memory_kinds_key);
  if (!kinds || !are_known_memory_kinds(*kinds)) return;
  auto& known = base::singleton<KnownLists>();
  const std::lock_guard lock(known.mutex);
  list_ = &known.by_text.try_emplace(*kinds, List{*kinds, has_only_host_memory(*kinds)}).first->second;
}

void AssertedMemoryKinds::report(Info& hints) const {
  if (const List* list = list_) hints.set(asserted_memory_kinds_key, list->text);
}

}  // namespace starling::comm
