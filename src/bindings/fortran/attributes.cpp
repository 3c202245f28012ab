#include "bindings/fortran/attributes.hpp"

#include <algorithm>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <type_traits>

#include "base/singleton.hpp"

namespace starling::fortran {
namespace {

constexpr std::array predefined_keyvals{
    MPI_TAG_UB, MPI_HOST,     MPI_IO,       MPI_WTIME_IS_GLOBAL, MPI_UNIVERSE_SIZE,     MPI_LASTUSEDCODE,
    MPI_APPNUM, MPI_WIN_BASE, MPI_WIN_SIZE, MPI_WIN_DISP_UNIT,   MPI_WIN_CREATE_FLAVOR, MPI_WIN_MODEL};

bool is_predefined(Integer keyval) {
#ifdef MPIX_FT
  if (keyval == MPIX_FT + keyval_offset) return true;
#endif
  return std::ranges::any_of(predefined_keyvals, [&](int in_c) { return in_c + keyval_offset == keyval; });
}

struct KeyvalState {
  std::uintptr_t on_copy;
  std::uintptr_t on_delete;
  MPI_Aint extra_state;

  auto operator<=>(const KeyvalState&) const = default;
};

struct StoredValue {
  MPI_Aint wide;
  Integer narrow;
};

/// A singleton, made on first use and never destroyed, because delete callbacks may run from exit handlers.
///
/// A value is freed with its attribute if Fortran made the keyval. Otherwise no callback reports the deletion, and the
/// value stays. Keys outlive their keyvals and are never freed, but equal keys are stored only once.
struct FortranAttributes {
  std::mutex mutex;
  std::map<const void*, std::unique_ptr<StoredValue>> values;
  std::set<KeyvalState> keys;
};

}  // namespace

int to_keyval(Integer keyval) { return is_predefined(keyval) ? keyval - keyval_offset : keyval; }

template <typename Value>
void* store_attribute(Value value) {
  auto stored = std::make_unique<StoredValue>(StoredValue{value, static_cast<Integer>(value)});
  void* address = std::is_same_v<Value, Integer> ? static_cast<void*>(&stored->narrow) : &stored->wide;
  auto& store = base::singleton<FortranAttributes>();
  const std::lock_guard lock(store.mutex);
  store.values.emplace(address, std::move(stored));
  return address;
}

MPI_Aint attribute_value(Integer keyval, void* attribute) {
  if (is_predefined(keyval) && to_keyval(keyval) != MPI_WIN_BASE) {
    return to_keyval(keyval) == MPI_WIN_SIZE ? *static_cast<MPI_Aint*>(attribute) : *static_cast<int*>(attribute);
  }
  auto& store = base::singleton<FortranAttributes>();
  const std::lock_guard lock(store.mutex);
  const auto found = store.values.find(attribute);
  return found == store.values.end() ? reinterpret_cast<MPI_Aint>(attribute) : found->second->wide;
}

void* key_state(Procedure on_copy, Procedure on_delete, MPI_Aint extra_state) {
  const KeyvalState key{reinterpret_cast<std::uintptr_t>(on_copy), reinterpret_cast<std::uintptr_t>(on_delete),
                        extra_state};
  auto& store = base::singleton<FortranAttributes>();
  const std::lock_guard lock(store.mutex);
  return const_cast<KeyvalState*>(&*store.keys.insert(key).first);
}

template <typename Holder, typename Value>
int copy_attribute(typename Holder::C holder, int keyval, void* state, void* attribute, void* copy, int* flag) {
  const KeyvalState& key = *static_cast<const KeyvalState*>(state);
  Integer handle = Holder::to_fortran(holder);
  auto extra_state = static_cast<Value>(key.extra_state);
  auto value = static_cast<Value>(attribute_value(keyval, attribute));
  Value new_value = 0;
  Integer code = MPI_SUCCESS;
  *flag = 0;
  reinterpret_cast<void (*)(Integer*, Integer*, Value*, Value*, Value*, Integer*, Integer*)>(key.on_copy)(
      &handle, &keyval, &extra_state, &value, &new_value, flag, &code);
  if (*flag && code == MPI_SUCCESS) *static_cast<void**>(copy) = store_attribute(new_value);
  return code;
}

template <typename Holder, typename Value>
int delete_attribute(typename Holder::C holder, int keyval, void* attribute, void* state) {
  const KeyvalState& key = *static_cast<const KeyvalState*>(state);
  Integer handle = Holder::to_fortran(holder);
  auto extra_state = static_cast<Value>(key.extra_state);
  auto value = static_cast<Value>(attribute_value(keyval, attribute));
  Integer code = MPI_SUCCESS;
  reinterpret_cast<void (*)(Integer*, Integer*, Value*, Value*, Integer*)>(key.on_delete)(&handle, &keyval, &value,
                                                                                          &extra_state, &code);
  if (code != MPI_SUCCESS) return code;
  auto& store = base::singleton<FortranAttributes>();
  const std::lock_guard lock(store.mutex);
  store.values.erase(attribute);
  return code;
}

template void* store_attribute(Integer);
template void* store_attribute(MPI_Aint);
template int copy_attribute<Comm, Integer>(MPI_Comm, int, void*, void*, void*, int*);
template int copy_attribute<Comm, MPI_Aint>(MPI_Comm, int, void*, void*, void*, int*);
template int copy_attribute<Datatype, MPI_Aint>(MPI_Datatype, int, void*, void*, void*, int*);
template int copy_attribute<Win, MPI_Aint>(MPI_Win, int, void*, void*, void*, int*);
template int delete_attribute<Comm, Integer>(MPI_Comm, int, void*, void*);
template int delete_attribute<Comm, MPI_Aint>(MPI_Comm, int, void*, void*);
template int delete_attribute<Datatype, MPI_Aint>(MPI_Datatype, int, void*, void*);
template int delete_attribute<Win, MPI_Aint>(MPI_Win, int, void*, void*);

}  // namespace starling::fortran
