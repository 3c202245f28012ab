// The part of the CUDA driver's API that Starling uses, declared here so that building needs no toolkit.
// tests/gpu/ compares these declarations with NVIDIA's cuda.h, where that is installed.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "base/shared_library.hpp"

namespace starling::gpu::cuda {

enum class Result : int {
  success = 0,
  out_of_memory = 2,
  not_initialized = 3,
  deinitialized = 4,
  stub_library = 34,
  no_device = 100,
  jit_compiler_not_found = 221,
  jit_compilation_disabled = 223,
  not_found = 500,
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

inline constexpr unsigned ctx_sync_memops = 0x80;
inline constexpr unsigned stream_non_blocking = 1;
inline constexpr unsigned host_alloc_portable = 1;
inline constexpr unsigned host_alloc_device_map = 2;
inline constexpr unsigned ipc_lazy_enable_peer_access = 1;

using DeviceHandle = int;
using DevicePointer = unsigned long long;
using ContextHandle = struct OpaqueContext*;
using StreamHandle = struct OpaqueStream*;
using ModuleHandle = struct OpaqueModule*;
using FunctionHandle = struct OpaqueFunction*;

struct DeviceUuid {
  std::array<std::byte, 16> bytes;
};

struct IpcMemHandle {
  std::array<std::byte, 64> bytes;
};

class Api {
 public:
  /// A function that the driver lacks fails when it is called, so an old driver still serves for host buffers.
  template <typename... Parameters>
  class Function {
   public:
    Function(Api& api, const char* name)
        : api_(api), name_(name), pointer_(api.library_.find_optional<Result(Parameters...)>(name)) {
      if (!pointer_) api.missing_ = name;
    }

    [[nodiscard]] std::string_view name() const { return name_; }

    /// Throws a gpu::Error unless the call succeeds.
    void operator()(Parameters... arguments) const {
      if (!pointer_) api_.require_complete();
      if (const Result result = pointer_(arguments...); result != Result::success) api_.fail_call(name_, result);
    }

    [[nodiscard]] Result result_of(Parameters... arguments) const {
      return pointer_ ? pointer_(arguments...) : Result::not_found;
    }

    /// Returns whether the call succeeded.
    bool attempt(Parameters... arguments) const { return result_of(arguments...) == Result::success; }

   private:
    const Api& api_;
    const char* name_;
    Result (*pointer_)(Parameters...);
  };

  explicit Api(const base::SharedLibrary& library) : library_(library) {}
  Api(const Api&) = delete;
  Api& operator=(const Api&) = delete;

  /// Throws a gpu::Error if the driver lacks any of the functions.
  void require_complete() const;

  /// Throws a gpu::Error for a call that has returned this.
  [[noreturn]] void fail_call(std::string_view name, Result result) const;

 private:
  base::SharedLibrary library_;
  const char* missing_ = nullptr;

 public:
  // A name without its suffix would give an older version of the function.
  Function<unsigned> init{*this, "cuInit"};
  Function<int*> driver_get_version{*this, "cuDriverGetVersion"};
  Function<Result, const char**> get_error_string{*this, "cuGetErrorString"};
  Function<int*> device_get_count{*this, "cuDeviceGetCount"};
  Function<DeviceHandle*, int> device_get{*this, "cuDeviceGet"};
  Function<char*, int, DeviceHandle> device_get_name{*this, "cuDeviceGetName"};
  Function<DeviceUuid*, DeviceHandle> device_get_uuid{*this, "cuDeviceGetUuid_v2"};

  Function<ContextHandle*> ctx_get_current{*this, "cuCtxGetCurrent"};
  Function<DeviceHandle*> ctx_get_device{*this, "cuCtxGetDevice"};
  Function<ContextHandle, unsigned long long*> ctx_get_id{*this, "cuCtxGetId"};
  Function<unsigned*> ctx_get_flags{*this, "cuCtxGetFlags"};
  Function<unsigned> ctx_set_flags{*this, "cuCtxSetFlags"};
  Function<ContextHandle> ctx_push_current{*this, "cuCtxPushCurrent_v2"};
  Function<ContextHandle*> ctx_pop_current{*this, "cuCtxPopCurrent_v2"};
  Function<DeviceHandle, unsigned*, int*> primary_ctx_get_state{*this, "cuDevicePrimaryCtxGetState"};
  Function<ContextHandle*, DeviceHandle> primary_ctx_retain{*this, "cuDevicePrimaryCtxRetain"};
  Function<DeviceHandle> primary_ctx_release{*this, "cuDevicePrimaryCtxRelease_v2"};

  Function<unsigned, PointerAttribute*, void**, DevicePointer> pointer_get_attributes{*this, "cuPointerGetAttributes"};
  Function<const void*, PointerAttribute, DevicePointer> pointer_set_attribute{*this, "cuPointerSetAttribute"};
  Function<DevicePointer*, std::size_t> mem_alloc{*this, "cuMemAlloc_v2"};
  Function<DevicePointer> mem_free{*this, "cuMemFree_v2"};
  Function<void**, std::size_t, unsigned> mem_host_alloc{*this, "cuMemHostAlloc"};

  Function<StreamHandle*, unsigned> stream_create{*this, "cuStreamCreate"};
  Function<StreamHandle> stream_synchronize{*this, "cuStreamSynchronize"};
  Function<DevicePointer, DevicePointer, std::size_t, StreamHandle> memcpy_async{*this, "cuMemcpyAsync"};

  Function<IpcMemHandle*, DevicePointer> ipc_get_mem_handle{*this, "cuIpcGetMemHandle"};
  Function<DevicePointer*, IpcMemHandle, unsigned> ipc_open_mem_handle{*this, "cuIpcOpenMemHandle_v2"};
  Function<DevicePointer> ipc_close_mem_handle{*this, "cuIpcCloseMemHandle"};

  Function<ModuleHandle*, const void*> module_load_data{*this, "cuModuleLoadData"};
  Function<FunctionHandle*, ModuleHandle, const char*> module_get_function{*this, "cuModuleGetFunction"};
  Function<FunctionHandle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, StreamHandle, void**,
           void**>
      launch_kernel{*this, "cuLaunchKernel"};
};

}  // namespace starling::gpu::cuda
