#include "base/handle_table.hpp"

#include "base/error.hpp"

namespace starling::base {

void Object::destroy() const {
  if (handle_ != 0) HandleTable::of(kind_).recycle(*this);
  delete this;
}

Handle HandleTable::reserve(Kind kind) {
  const Lock lock(of(kind).mutex_, always_shared(kind) || concurrent());
  return of(kind).take_free_slot(kind).handle;
}

void HandleTable::give_back(Kind kind, Handle reserved) {
  const Lock lock(of(kind).mutex_, always_shared(kind) || concurrent());
  of(kind).free_slot(reserved);
}

void HandleTable::grow(Kind kind) {
  if (page_count_ == pages_.size()) {
    fail(ErrorClass::no_mem, "{} handles of this kind exist at once, which is the limit. Free those that are finished",
         grouped(capacity - quarantine));
  }
  const std::uint32_t first = page_count_ * page_slots;
  pages_[page_count_] = new Page();
  ++page_count_;
  for (std::uint32_t index = first; index < first + page_slots; ++index) {
    slot(index).handle = static_cast<Handle>(kind) << (index_bits + generation_bits) | index;
    append_free(slot(index));
  }
}

inline void HandleTable::recycle(const Object& object) {
  const Lock lock(mutex_, object.shared());
  free_slot(object.handle_);
}

}  // namespace starling::base
