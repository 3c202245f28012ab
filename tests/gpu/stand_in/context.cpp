#include "context.hpp"

#include <array>
#include <map>

#include "device.hpp"

namespace stand_in {
namespace {

struct Contexts {
  std::map<ContextHandle, Context> all;
  std::array<Context*, most_gpus> primary{};
  int made = 0;
};

/// This has no destructor, so that exit handlers can still use it.
struct ContextStack {
  std::array<Context*, 32> entries;
  std::size_t depth;

  [[nodiscard]] Context* top() const { return depth == 0 ? nullptr : entries[depth - 1]; }
  void push(Context& context) {
    if (depth == entries.size()) misuse("%zu contexts have been pushed and not popped", depth);
    entries[depth++] = &context;
  }
};

constinit thread_local ContextStack context_stack{};

Context& new_context(int gpu, bool primary) {
  const Context context{.gpu = gpu, .primary = primary};
  return the<Contexts>().all.emplace(context.handle, context).first->second;
}

Context& primary_context(DeviceHandle device) {
  Context*& context = the<Contexts>().primary[checked_gpu(device)];
  if (!context) context = &new_context(device, true);
  return *context;
}

/// A primary context's handle outlives it. Any other's is a dangling pointer in the real driver.
Context& context_of(ContextHandle handle) {
  require(handle != nullptr, Result::invalid_context);
  const auto found = the<Contexts>().all.find(handle);
  if (found == the<Contexts>().all.end() || (!found->second.primary && found->second.id == 0)) {
    misuse("the context %p has been destroyed, or never existed", static_cast<void*>(handle));
  }
  return found->second;
}

Context& alive(Context& context) {
  require(context.id != 0, Result::context_is_destroyed);
  return context;
}

void activate(Context& context) {
  if (context.id == 0) context.id = ++the<Contexts>().made;
}

void destroy(Context& context) {
  destroy_streams_of(context);
  destroy_modules_of(context);
  destroy_memory_of(context);
  context.id = 0;
  context.flags = 0;
}

}  // namespace

Context& current_context() {
  require(context_stack.top() != nullptr, Result::invalid_context);
  return alive(*context_stack.top());
}

STAND_IN_EXPORT Result cuCtxCreate_v4(ContextHandle* handle, ContextParameters* parameters, unsigned /*flags*/,
                                      DeviceHandle device) {
  return call(__func__, [&] {
    require(handle != nullptr);
    require(parameters == nullptr, Result::not_supported);
    Context& context = new_context(checked_gpu(device), false);
    activate(context);
    context_stack.push(context);
    *handle = context.handle;
  });
}

STAND_IN_EXPORT Result cuCtxDestroy_v2(ContextHandle handle) {
  return call(__func__, [&] {
    Context& context = context_of(handle);
    require(!context.primary, Result::invalid_context);
    destroy(context);
    if (context_stack.top() == &context) --context_stack.depth;
  });
}

STAND_IN_EXPORT Result cuCtxGetCurrent(ContextHandle* handle) {
  return call(__func__, [&] { output(handle) = context_stack.top() ? context_stack.top()->handle : nullptr; });
}

STAND_IN_EXPORT Result cuCtxSetCurrent(ContextHandle handle) {
  return call(__func__, [&] {
    if (context_stack.depth > 0) --context_stack.depth;
    if (handle) context_stack.push(context_of(handle));
  });
}

STAND_IN_EXPORT Result cuCtxPushCurrent_v2(ContextHandle handle) {
  return call(__func__, [&] { context_stack.push(context_of(handle)); });
}

STAND_IN_EXPORT Result cuCtxPopCurrent_v2(ContextHandle* handle) {
  return call(__func__, [&] {
    require(context_stack.depth > 0, Result::invalid_context);
    if (handle) *handle = context_stack.top()->handle;
    --context_stack.depth;
  });
}

STAND_IN_EXPORT Result cuCtxGetDevice(DeviceHandle* device) {
  return call(__func__, [&] { output(device) = current_context().gpu; });
}

STAND_IN_EXPORT Result cuCtxGetFlags(unsigned* flags) {
  return call(__func__, [&] { output(flags) = current_context().flags; });
}

STAND_IN_EXPORT Result cuCtxSetFlags(unsigned flags) {
  return call(__func__, [&] {
    require(flags <= 0xff);
    current_context().flags = flags;
  });
}

STAND_IN_EXPORT Result cuCtxGetId(ContextHandle handle, unsigned long long* id) {
  return call(__func__, [&] { output(id) = (handle ? alive(context_of(handle)) : current_context()).id; });
}

STAND_IN_EXPORT Result cuDevicePrimaryCtxGetState(DeviceHandle device, unsigned* flags, int* active) {
  return call(__func__, [&] {
    output(active) = primary_context(device).id != 0;
    output(flags) = 0;
  });
}

STAND_IN_EXPORT Result cuDevicePrimaryCtxRetain(ContextHandle* handle, DeviceHandle device) {
  return call(__func__, [&] {
    Context& context = primary_context(device);
    output(handle) = context.handle;
    ++context.references;
    activate(context);
  });
}

STAND_IN_EXPORT Result cuDevicePrimaryCtxRelease_v2(DeviceHandle device) {
  return call(__func__, [&] {
    Context& context = primary_context(device);
    require(context.references > 0, Result::invalid_context);
    if (--context.references == 0) destroy(context);
  });
}

STAND_IN_EXPORT Result cuDevicePrimaryCtxReset_v2(DeviceHandle device) {
  return call(__func__, [&] { destroy(primary_context(device)); });
}

STAND_IN_EXPORT int stand_in_contexts_made() {
  const std::unique_lock lock = lock_driver();
  return the<Contexts>().made;
}

}  // namespace stand_in
