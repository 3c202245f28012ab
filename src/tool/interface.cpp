#include "tool/interface.hpp"

#include <mutex>
#include <vector>

#include "base/handle_table.hpp"
#include "base/lock.hpp"
#include "pt2pt/engine.hpp"
#include "tool/state.hpp"

namespace starling::tool {

comm::ThreadLevel initialize(comm::ThreadLevel required) {
  using enum comm::ThreadLevel;
  require(required == single || required == funneled || required == serialized || required == multiple,
          ReturnCode::invalid);
  auto& state = ToolState::get();
  const std::lock_guard lock(state.mutex);
  ++state.users;
  if (required != multiple) return required;
  // Counters are read under the engine's locks, which cannot be enabled while another thread may be in the engine.
  if (base::single_threaded() || !progress::started()) base::allow_threads();
  return base::threads_allowed ? multiple : serialized;
}

void finalize() {
  auto& state = ToolState::get();
  std::vector<Ref<ToolObject>> left;
  {
    const std::lock_guard lock(state.mutex);
    require_initialized();
    if (--state.users > 0) return;
    for (ToolObject* object : state.objects) left.emplace_back(object);
  }
  for (const Ref<ToolObject>& object : left) object->close();
}

void require_initialized() { require(ToolState::get().users > 0, ReturnCode::not_initialized); }

void ToolObject::open() {
  auto& state = ToolState::get();
  const std::lock_guard lock(state.mutex);
  base::HandleTable::publish(Ref(*this));
  state.objects.insert(this);
}

void ToolObject::close() {
  auto& state = ToolState::get();
  if (const std::lock_guard lock(state.mutex); state.objects.erase(this) == 0) return;
  on_close();
  base::HandleTable::withdraw(*this);
}

}  // namespace starling::tool
