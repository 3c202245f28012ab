// The CUDA driver's API as a test program uses it, on a real GPU or on the stand-in in this folder.
//
//   const cuda_driver::Driver& cuda = cuda_driver::driver();  // Loads libcuda.so.1.
//   cuda.use_gpu(0);
//   cuda.mem_alloc(&address, size);                           // Throws unless it succeeds. `attempt` gives the result.
//   cuda.copy_and_wait(address, address_of(data), size);
//
// As on a real GPU, `memset_d8` returns before it has finished, and so does `memcpy` to device memory unless its source
// is pinned. That changes once Starling has met memory of the context.
//
// The stand-in aborts with a message where the real driver's behaviour is undefined. It reads these variables:
//
//   STAND_IN_GPUS=N            the number of GPUs, from 0 to 8; the default is 1
//   STAND_IN_GPU_MEMORY=N      the MiB of each; the default is 8192
//   STAND_IN_PEER_ACCESS=no    no GPU can map another's memory
#pragma once

#include <dlfcn.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string>

namespace cuda_driver {

enum class Result : int {
  success = 0,
  invalid_value = 1,
  out_of_memory = 2,
  not_initialized = 3,
  deinitialized = 4,
  no_device = 100,
  invalid_device = 101,
  invalid_context = 201,
  map_failed = 205,
  peer_access_unsupported = 217,
  invalid_ptx = 218,
  jit_compilation_disabled = 223,
  invalid_handle = 400,
  not_found = 500,
  not_ready = 600,
  illegal_address = 700,
  context_is_destroyed = 709,
  host_memory_already_registered = 712,
  host_memory_not_registered = 713,
  launch_failed = 719,
  not_supported = 801,
  unknown = 999,
};

enum class PointerAttribute : int {
  context = 1,
  memory_type = 2,
  sync_memops = 6,
  buffer_id = 7,
  is_managed = 8,
  device_ordinal = 9,
  is_legacy_ipc_capable = 10,
  range_start = 11,
  range_size = 12,
};

enum class MemoryType : unsigned { unknown = 0, host = 1, device = 2 };
enum class LocationType : int { device = 1, host_numa = 3 };
enum class AllocationType : int { pinned = 1 };
enum class Access : int { none = 0, read = 1, read_write = 3 };
enum class Granularity : int { minimum = 0, recommended = 1 };

inline constexpr unsigned ctx_sync_memops = 0x80;
inline constexpr unsigned stream_non_blocking = 1;
inline constexpr unsigned host_alloc_portable = 1;
inline constexpr unsigned host_alloc_device_map = 2;
inline constexpr unsigned host_register_portable = 1;
inline constexpr unsigned host_register_device_map = 2;
inline constexpr unsigned mem_attach_global = 1;
inline constexpr unsigned ipc_lazy_enable_peer_access = 1;

using DeviceHandle = int;
using DevicePointer = unsigned long long;
using AllocationHandle = unsigned long long;
using ContextHandle = struct OpaqueContext*;
using StreamHandle = struct OpaqueStream*;  ///< Null is the current context's default stream.
using ModuleHandle = struct OpaqueModule*;
using FunctionHandle = struct OpaqueFunction*;
struct ContextParameters;

struct DeviceUuid {
  std::array<std::byte, 16> bytes;
};

struct IpcMemHandle {
  std::array<std::byte, 64> bytes;
};

struct MemLocation {
  LocationType type = LocationType::device;
  int id = 0;  ///< The GPU or the NUMA node.
};

struct AllocationProperties {
  AllocationType type = AllocationType::pinned;
  int requested_handle_types = 0;
  MemLocation location;
  void* win32_metadata = nullptr;
  std::array<unsigned char, 8> flags{};
};

struct AccessDescription {
  MemLocation location;
  Access flags = Access::read_write;
};

/// How often an injected failure happens.
enum class Repeat : int { once, from_then_on };

inline DevicePointer address_of(const void* data) { return reinterpret_cast<std::uintptr_t>(data); }

class Driver {
  void* library_ = ::dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);

  template <typename Signature>
  Signature* find(const char* name) const {
    return library_ ? reinterpret_cast<Signature*>(::dlsym(library_, name)) : nullptr;
  }

 public:
  template <typename... Parameters>
  class Function {
   public:
    Function(const Driver& driver, const char* name)
        : name_(name), pointer_(driver.find<Result(Parameters...)>(name)) {}

    [[nodiscard]] Result attempt(Parameters... arguments) const {
      if (!pointer_) throw std::runtime_error(std::string("there is no CUDA driver that has ") + name_);
      return pointer_(arguments...);
    }

    void operator()(Parameters... arguments) const {
      const int result = static_cast<int>(attempt(arguments...));
      if (result != 0) throw std::runtime_error(std::string(name_) + " failed with error " + std::to_string(result));
    }

   private:
    const char* name_;
    Result (*pointer_)(Parameters...);
  };

  [[nodiscard]] bool is_loaded() const { return library_ != nullptr; }
  [[nodiscard]] bool is_stand_in() const { return fail_call != nullptr; }

  /// Initialises the driver.
  [[nodiscard]] int gpu_count() const {
    int count = 0;
    if (is_loaded() && init.attempt(0) == Result::success) device_get_count(&count);
    return count;
  }

  /// Initialises the driver, retains the GPU's primary context, and makes that current on this thread.
  ContextHandle use_gpu(int ordinal) const {
    DeviceHandle device = 0;
    ContextHandle context = nullptr;
    init(0);
    device_get(&device, ordinal);
    primary_ctx_retain(&context, device);
    ctx_set_current(context);
    return context;
  }

  /// Copies between any kinds of memory. Afterwards the bytes are visible to every stream.
  void copy_and_wait(DevicePointer to, DevicePointer from, std::size_t size) const {
    memcpy(to, from, size);
    stream_synchronize(nullptr);
  }

  Function<unsigned> init{*this, "cuInit"};
  Function<int*> driver_get_version{*this, "cuDriverGetVersion"};
  Function<Result, const char**> get_error_string{*this, "cuGetErrorString"};
  Function<int*> device_get_count{*this, "cuDeviceGetCount"};
  Function<DeviceHandle*, int> device_get{*this, "cuDeviceGet"};
  Function<char*, int, DeviceHandle> device_get_name{*this, "cuDeviceGetName"};
  Function<DeviceUuid*, DeviceHandle> device_get_uuid{*this, "cuDeviceGetUuid_v2"};
  Function<int*, DeviceHandle, DeviceHandle> device_can_access_peer{*this, "cuDeviceCanAccessPeer"};

  Function<ContextHandle*, ContextParameters*, unsigned, DeviceHandle> ctx_create{*this, "cuCtxCreate_v4"};
  Function<ContextHandle> ctx_destroy{*this, "cuCtxDestroy_v2"};
  Function<ContextHandle*> ctx_get_current{*this, "cuCtxGetCurrent"};
  Function<ContextHandle> ctx_set_current{*this, "cuCtxSetCurrent"};
  Function<DeviceHandle*> ctx_get_device{*this, "cuCtxGetDevice"};
  Function<ContextHandle, unsigned long long*> ctx_get_id{*this, "cuCtxGetId"};
  Function<unsigned*> ctx_get_flags{*this, "cuCtxGetFlags"};
  Function<unsigned> ctx_set_flags{*this, "cuCtxSetFlags"};
  Function<ContextHandle> ctx_push_current{*this, "cuCtxPushCurrent_v2"};
  Function<ContextHandle*> ctx_pop_current{*this, "cuCtxPopCurrent_v2"};
  Function<> ctx_synchronize{*this, "cuCtxSynchronize"};
  Function<DeviceHandle, unsigned*, int*> primary_ctx_get_state{*this, "cuDevicePrimaryCtxGetState"};
  Function<ContextHandle*, DeviceHandle> primary_ctx_retain{*this, "cuDevicePrimaryCtxRetain"};
  Function<DeviceHandle> primary_ctx_release{*this, "cuDevicePrimaryCtxRelease_v2"};
  Function<DeviceHandle> primary_ctx_reset{*this, "cuDevicePrimaryCtxReset_v2"};

  Function<unsigned, PointerAttribute*, void**, DevicePointer> pointer_get_attributes{*this, "cuPointerGetAttributes"};
  Function<const void*, PointerAttribute, DevicePointer> pointer_set_attribute{*this, "cuPointerSetAttribute"};
  Function<std::size_t*, std::size_t*> mem_get_info{*this, "cuMemGetInfo_v2"};
  Function<DevicePointer*, std::size_t> mem_alloc{*this, "cuMemAlloc_v2"};
  Function<DevicePointer*, std::size_t, unsigned> mem_alloc_managed{*this, "cuMemAllocManaged"};
  Function<DevicePointer> mem_free{*this, "cuMemFree_v2"};
  Function<DevicePointer*, std::size_t, StreamHandle> mem_alloc_async{*this, "cuMemAllocAsync"};
  Function<DevicePointer, StreamHandle> mem_free_async{*this, "cuMemFreeAsync"};
  Function<void**, std::size_t, unsigned> mem_host_alloc{*this, "cuMemHostAlloc"};
  Function<void*> mem_free_host{*this, "cuMemFreeHost"};
  Function<void*, std::size_t, unsigned> mem_host_register{*this, "cuMemHostRegister_v2"};
  Function<void*> mem_host_unregister{*this, "cuMemHostUnregister"};

  Function<std::size_t*, const AllocationProperties*, Granularity> mem_get_allocation_granularity{
      *this, "cuMemGetAllocationGranularity"};
  Function<DevicePointer*, std::size_t, std::size_t, DevicePointer, unsigned long long> mem_address_reserve{
      *this, "cuMemAddressReserve"};
  Function<DevicePointer, std::size_t> mem_address_free{*this, "cuMemAddressFree"};
  Function<AllocationHandle*, std::size_t, const AllocationProperties*, unsigned long long> mem_create{*this,
                                                                                                       "cuMemCreate"};
  Function<AllocationHandle> mem_release{*this, "cuMemRelease"};
  Function<DevicePointer, std::size_t, std::size_t, AllocationHandle, unsigned long long> mem_map{*this, "cuMemMap"};
  Function<DevicePointer, std::size_t> mem_unmap{*this, "cuMemUnmap"};
  Function<DevicePointer, std::size_t, const AccessDescription*, std::size_t> mem_set_access{*this, "cuMemSetAccess"};

  Function<StreamHandle*, unsigned> stream_create{*this, "cuStreamCreate"};
  Function<StreamHandle> stream_destroy{*this, "cuStreamDestroy_v2"};
  Function<StreamHandle> stream_synchronize{*this, "cuStreamSynchronize"};
  Function<DevicePointer, DevicePointer, std::size_t> memcpy{*this, "cuMemcpy"};
  Function<DevicePointer, DevicePointer, std::size_t, StreamHandle> memcpy_async{*this, "cuMemcpyAsync"};
  Function<DevicePointer, unsigned char, std::size_t> memset_d8{*this, "cuMemsetD8_v2"};

  Function<IpcMemHandle*, DevicePointer> ipc_get_mem_handle{*this, "cuIpcGetMemHandle"};
  Function<DevicePointer*, IpcMemHandle, unsigned> ipc_open_mem_handle{*this, "cuIpcOpenMemHandle_v2"};
  Function<DevicePointer> ipc_close_mem_handle{*this, "cuIpcCloseMemHandle"};

  Function<ModuleHandle*, const void*> module_load_data{*this, "cuModuleLoadData"};
  Function<FunctionHandle*, ModuleHandle, const char*> module_get_function{*this, "cuModuleGetFunction"};
  Function<FunctionHandle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, StreamHandle, void**,
           void**>
      launch_kernel{*this, "cuLaunchKernel"};

  // Only the stand-in has the rest, which are null with a real driver. They name a function as in "cuMemAlloc", with
  // or without its version, and count the calls of all the process's threads.

  /// Makes the nth next call return `result` and do nothing; 1 is the very next. This replaces the function's earlier
  /// failure, so Result::success cancels that.
  using FailCall = void(const char* function, int nth, Result result, Repeat repeat);
  FailCall* fail_call = find<FailCall>("stand_in_fail_call");

  /// How often a function has been called, failures included. Null stands for all the driver's functions together.
  using CallCount = std::int64_t(const char* function);
  CallCount* call_count = find<CallCount>("stand_in_call_count");

  /// The number of other processes' allocations that are mapped here now.
  int (*open_ipc_mappings)() = find<int()>("stand_in_open_ipc_mappings");

  /// The number of contexts that have ever been made, counting a primary one each time that it becomes active.
  int (*contexts_made)() = find<int()>("stand_in_contexts_made");

  /// Where the CPU can read and write a range of device memory, as a network adapter would, until that is freed. This
  /// is null for host and managed memory, and unless one allocation holds the whole range. `buffer_id` may be null.
  using DeviceAlias = void*(DevicePointer address, std::size_t size, unsigned long long* buffer_id);
  DeviceAlias* device_alias = find<DeviceAlias>("stand_in_device_alias");
};

/// The first call loads the driver, but does not initialise it.
inline const Driver& driver() {
  static const Driver loaded;
  return loaded;
}

}  // namespace cuda_driver
