// Maps users' integer handles to objects, without ever dereferencing a value that a user passed.
//
// A handle is 30 bits: kind (4), generation (4), index (22). A slot matches only the exact handle that it holds, so
// garbage, another kind's handle and a freed handle all find nothing. Free slots are reused oldest first and at least
// `quarantine` of them are kept waiting, so a freed handle's value comes back after 16 x 256 new handles at the
// soonest.
//
// Each table has a lock. A look-up does not take it, because a slot does not change while the user holds its handle.
#pragma once

#include <array>
#include <cstdint>
#include <mutex>

#include "base/object.hpp"

namespace starling::base {

class HandleTable {
 public:
  static constexpr int index_bits = 22;
  static constexpr std::uint32_t capacity = 1U << index_bits;

  /// The table for one kind of object. Tables last as long as the process.
  static HandleTable& of(Kind kind);

  /// Null unless the user holds this handle. Predefined objects are not in the table.
  [[nodiscard]] Object* find(std::uint64_t handle) const {
    const Page* page = pages_[index_of(handle) / page_slots];
    if (!page) return nullptr;
    const Slot& slot = (*page)[handle % page_slots];
    return slot.handle == handle ? slot.object : nullptr;
  }

  /// Gives the user a reference. An object that is published twice has one handle, which must be withdrawn twice.
  template <typename T>
  [[gnu::always_inline]] static Handle publish(Ref<T> object) {
    if (unshared_request(*object) && object->handle_ == 0) {
      of(Kind::request).take_slot(*object);
      object->user_references_ = 1;
    } else if (!object->predefined()) {
      of(object->kind()).increment(*object, object->user_references_);
    }
    return object.detach()->handle();
  }

  /// Releases one of the user's references, which may destroy the object.
  template <typename T>
  [[gnu::always_inline]] static void withdraw(const T& object) {
    const Object& base = object;
    if (unshared_request(object) && base.references_ == 1) [[likely]] {
      of(Kind::request).free_slot(base.handle_);
      delete &base;
    } else if (!base.predefined()) {
      of(base.kind()).decrement(base, base.user_references_);
      base.release();
    }
  }

  /// Returns a handle for an object that does not exist yet. It finds nothing until that has claimed it and been
  /// published. If no object claims it, it must be given back.
  static Handle reserve(Kind kind);
  static void claim(const Object& object, Handle reserved) { object.handle_ = reserved; }
  static void give_back(Kind kind, Handle reserved);

  /// Makes the handle valid until `unpin`, whatever the user does with it. The caller holds a reference meanwhile.
  static void pin(const Object& object) {
    if (!object.predefined()) of(object.kind()).increment(object, object.pins_);
  }
  static void unpin(const Object& object) {
    if (!object.predefined()) of(object.kind()).decrement(object, object.pins_);
  }

  /// How many times the user has yet to free the object's handle.
  static std::uint32_t user_references(const Object& object) {
    const Lock lock(of(object.kind()).mutex_, object.shared());
    return object.user_references_;
  }

 private:
  friend class Object;

  static constexpr int generation_bits = 4;
  static constexpr std::uint32_t page_slots = 1024;
  static constexpr std::uint32_t quarantine = 256;

  struct Slot {
    Object* object;  ///< Null while the user does not hold the handle.
    Handle handle;
    std::uint32_t next_free;
  };
  using Page = std::array<Slot, page_slots>;

  static std::uint32_t index_of(std::uint64_t handle) { return handle % capacity; }
  Slot& slot(Handle handle) { return (*pages_[index_of(handle) / page_slots])[handle % page_slots]; }

  /// Whether the object's class says that it is a request, and no other thread can be in the library. Every nonblocking
  /// call makes and frees such a handle, so these skip the locks and the tests of their kind (stream-8B).
  template <typename T>
  static bool unshared_request(const T& /*object*/) {
    return requires { typename T::IsRequest; } && !concurrent();
  }

  Slot& take_free_slot(Kind kind) {
    if (free_count_ <= quarantine) grow(kind);
    Slot& oldest = slot(first_free_);
    first_free_ = oldest.next_free;
    --free_count_;
    return oldest;
  }

  void take_slot(const Object& object) {
    Slot& oldest = take_free_slot(object.kind());
    oldest.object = const_cast<Object*>(&object);
    object.handle_ = oldest.handle;
  }

  void increment(const Object& object, std::uint32_t& count) {
    const Lock lock(mutex_, object.shared());
    if (object.handle_ == 0) [[likely]] {
      take_slot(object);
    } else if ((object.user_references_ | object.pins_) == 0) {
      slot(object.handle_).object = const_cast<Object*>(&object);
    }
    ++count;
  }

  void decrement(const Object& object, std::uint32_t& count) {
    const Lock lock(mutex_, object.shared());
    --count;
    if ((object.user_references_ | object.pins_) == 0) slot(object.handle_).object = nullptr;
  }

  void grow(Kind kind);
  void recycle(const Object& object);

  /// Empties the slot, gives it its next generation, and puts it at the end of the free list.
  void free_slot(Handle handle) {
    constexpr Handle generation_mask = ((1U << generation_bits) - 1) << index_bits;
    Slot& freed = slot(handle);
    freed.object = nullptr;
    freed.handle = (handle & ~generation_mask) | ((handle + capacity) & generation_mask);
    append_free(freed);
  }

  void append_free(Slot& freed) {
    (free_count_++ == 0 ? first_free_ : last_free_->next_free) = index_of(freed.handle);
    last_free_ = &freed;
  }

  std::mutex mutex_;
  Slot* last_free_ = nullptr;
  std::uint32_t first_free_ = 0;
  std::uint32_t free_count_ = 0;
  std::uint32_t page_count_ = 0;
  std::array<Page*, capacity / page_slots> pages_{};
};

inline HandleTable& HandleTable::of(Kind kind) {
  static constinit std::array<HandleTable, 16> tables;
  return tables[static_cast<std::size_t>(kind)];
}

}  // namespace starling::base
