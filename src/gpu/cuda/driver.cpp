#include "gpu/cuda/driver.hpp"

#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <map>
#include <mutex>

#include "gpu/cuda/api.hpp"
#include "gpu/cuda/ptx.hpp"
#include "gpu/device.hpp"
#include "gpu/failed_device.hpp"

namespace starling::gpu::cuda {
namespace {

/// What the driver knows of an address. The plural call succeeds for any address once the driver is initialised, and is
/// much faster than the singular one.
struct Attributes {
  Attributes(const Api& api, std::uintptr_t address) {
    using enum PointerAttribute;
    std::array names{memory_type, context, is_managed, device_ordinal};
    std::array<void*, names.size()> values{&type, static_cast<void*>(&owner), &managed, &ordinal};
    result = api.pointer_get_attributes.result_of(names.size(), names.data(), values.data(), address);
    if (result != Result::success) type = {};
  }

  /// False if the driver has answered, or is in a state in which the program can have none of its memory.
  [[nodiscard]] bool query_failed() const {
    using enum Result;
    return result != success && result != not_initialized && result != deinitialized && result != stub_library &&
           result != no_device && result != not_found;
  }

  Result result;
  MemoryType type = MemoryType::unknown;
  ContextHandle owner = nullptr;
  unsigned managed = 0;
  int ordinal = 0;
};

bool cpu_would_fault_on(std::uintptr_t address) {
  std::byte copy{};
  const iovec to{&copy, 1};
  const iovec from{reinterpret_cast<void*>(address), 1};
  return ::process_vm_readv(::getpid(), &to, 1, &from, 1, 0) < 0 && errno == EFAULT;
}

/// Makes a context current on this thread, for a scope.
class CurrentContext {
 public:
  CurrentContext(const Api& api, ContextHandle context) : api_(api) { api.ctx_push_current(context); }
  CurrentContext(const CurrentContext&) = delete;
  CurrentContext& operator=(const CurrentContext&) = delete;
  ~CurrentContext() {
    ContextHandle popped = nullptr;
    api_.ctx_pop_current.attempt(&popped);
  }

 private:
  const Api& api_;
};

class CudaContext final : public Context {
 public:
  CudaContext(const Api& api, ContextHandle handle, unsigned long long id, int ordinal, const Uuid& uuid)
      : api_(api), handle_(handle), id_(id), ordinal_(ordinal), uuid_(uuid) {}

  [[nodiscard]] int ordinal() const override { return ordinal_; }
  [[nodiscard]] const Uuid& uuid() const override { return uuid_; }

  std::unique_ptr<Stream> make_stream() override { return std::make_unique<CudaStream>(*this); }

  std::byte* allocate_pinned(std::size_t size) override {
    void* memory = nullptr;
    call(api_.mem_host_alloc, &memory, size, host_alloc_portable | host_alloc_device_map);
    return static_cast<std::byte*>(memory);
  }

  std::uintptr_t allocate(std::size_t size) override {
    DevicePointer address = 0;
    call(api_.mem_alloc, &address, size);
    return address;
  }

  void free(std::uintptr_t address) noexcept override { release(api_.mem_free, address); }

  std::optional<Allocation> shareable_allocation(std::uintptr_t address) override {
    using enum PointerAttribute;
    Allocation allocation;
    unsigned capable = 0;
    std::array names{is_legacy_ipc_capable, buffer_id, range_start, range_size};
    std::array<void*, names.size()> values{&capable, &allocation.id, &allocation.address, &allocation.size};
    api_.pointer_get_attributes(names.size(), names.data(), values.data(), address);
    return capable != 0 ? std::optional(allocation) : std::nullopt;
  }

  IpcHandle ipc_handle(const Allocation& allocation) override {
    IpcMemHandle handle{};
    call(api_.ipc_get_mem_handle, &handle, allocation.address);
    return {allocation, uuid_, handle.bytes};
  }

  std::uintptr_t open(const IpcHandle& handle) override {
    DevicePointer address = 0;
    call(api_.ipc_open_mem_handle, &address, IpcMemHandle{handle.bytes}, ipc_lazy_enable_peer_access);
    return address;
  }

  void close(std::uintptr_t address) noexcept override { release(api_.ipc_close_mem_handle, address); }

  /// Without this attribute, a copy that the program believes to be finished may still be on its way to the memory.
  void share_with_adapter(std::uintptr_t address, const std::function<void()>& register_it) override {
    const CurrentContext current(api_, handle_);
    constexpr unsigned enabled = 1;
    api_.pointer_set_attribute(&enabled, PointerAttribute::sync_memops, address);
    register_it();
  }

 private:
  /// The driver's stream lasts as long as its context.
  class CudaStream final : public Stream {
   public:
    explicit CudaStream(CudaContext& context) : context_(context), api_(context.api_) {
      context_.call(api_.stream_create, &handle_, stream_non_blocking);
    }

    void start_copy(std::uintptr_t from, std::uintptr_t to, std::size_t size) override {
      context_.call(api_.memcpy_async, to, from, size, handle_);
    }

    void start(const CopyKernel& kernel) override {
      CopyKernel arguments = kernel;
      launch(context_.function(context_.copy_kernels_, kernel.word_size, copy_kernel), kernel.words,
             std::to_array<void*>({&arguments.words, &arguments.from, &arguments.to}).data());
    }

    void start(const ReductionKernel& kernel) override {
      ReductionKernel arguments = kernel;
      launch(context_.function(context_.reduction_kernels_, kernel.variant, reduction_kernel), kernel.elements,
             std::to_array<void*>({&arguments.elements, &arguments.left, &arguments.right, &arguments.result}).data());
    }

    void wait() override { context_.call(api_.stream_synchronize, handle_); }

   private:
    void launch(FunctionHandle function, std::int64_t threads, void** arguments) {
      constexpr unsigned block = 256;
      const auto blocks = static_cast<unsigned>((threads + block - 1) / block);
      context_.call(api_.launch_kernel, function, blocks, 1U, 1U, block, 1U, 1U, 0U, handle_, arguments, nullptr);
    }

    CudaContext& context_;
    const Api& api_;
    StreamHandle handle_ = nullptr;
  };

  void call(const auto& function, auto... arguments) const {
    const CurrentContext current(api_, handle_);
    function(arguments...);
  }

  /// If the context has been destroyed, the address may be the program's by now.
  void release(const Api::Function<DevicePointer>& function, std::uintptr_t address) const noexcept {
    const Attributes memory(api_, address);
    unsigned long long id = 0;
    if (memory.type == MemoryType::unknown) return;
    if (!api_.ctx_get_id.attempt(memory.owner ? memory.owner : handle_, &id) || id != id_) return;
    if (!api_.ctx_push_current.attempt(handle_)) return;
    function.attempt(address);
    ContextHandle popped = nullptr;
    api_.ctx_pop_current.attempt(&popped);
  }

  /// The driver compiles a kernel when it is first needed.
  template <typename Variant>
  FunctionHandle function(std::map<Variant, FunctionHandle>& loaded, Variant variant, std::string (*write)(Variant)) {
    const std::lock_guard lock(mutex_);
    if (const auto known = loaded.find(variant); known != loaded.end()) return known->second;
    if (no_kernels_) throw NoKernels(*no_kernels_);
    ModuleHandle module = nullptr;
    FunctionHandle entry = nullptr;
    try {
      call(api_.module_load_data, &module, write(variant).c_str());
    } catch (const NoKernels& error) {
      throw NoKernels(no_kernels_.emplace(error));
    }
    call(api_.module_get_function, &entry, module, entry_name);
    return loaded[variant] = entry;
  }

  const Api& api_;
  ContextHandle handle_;
  unsigned long long id_;
  int ordinal_;
  Uuid uuid_;

  std::mutex mutex_;  ///< Guards what follows.
  std::optional<NoKernels> no_kernels_;
  std::map<int, FunctionHandle> copy_kernels_;
  std::map<ReductionKernel::Variant, FunctionHandle> reduction_kernels_;
};

class CudaDriver final : public Driver {
 public:
  explicit CudaDriver(const base::SharedLibrary& library) : api_(library) {}

  Location locate(std::uintptr_t address) override {
    const Attributes memory(api_, address);
    // The query can fail because one of the program's kernels has, and host buffers must go on working then.
    if (memory.type == MemoryType::unknown && !(memory.query_failed() && cpu_would_fault_on(address))) return {};
    // Host memory from a pool or from the virtual-memory calls has no context, and may be mapped only for a device.
    if (memory.type == MemoryType::host && memory.owner && memory.managed == 0) return {MemoryKind::pinned};
    return {memory.managed != 0 ? MemoryKind::managed : MemoryKind::device, &device_with(memory)};
  }

  void drop_caches() override {
    const std::lock_guard lock(mutex_);
    for (const auto& [id, device] : devices_) {
      if (device) device->drop_caches();
    }
  }

  [[nodiscard]] bool has_current_context() const {
    ContextHandle current = nullptr;
    return api_.ctx_get_current.attempt(&current) && current != nullptr;
  }

  void require_complete() const override { api_.require_complete(); }

  std::vector<std::string> describe() override {
    int version = 0;
    int count = 0;
    api_.init(0);
    api_.driver_get_version(&version);
    api_.device_get_count(&count);
    std::vector lines{base::format("a driver for CUDA {}.{}", version / 1000, version % 1000 / 10)};
    for (int ordinal = 0; ordinal < count; ++ordinal) {
      std::array<char, 256> name{};
      api_.device_get_name(name.data(), name.size() - 1, handle_of(ordinal));
      lines.push_back(base::format("GPU {}: {}", ordinal, name.data()));
    }
    return lines;
  }

 private:
  [[nodiscard]] DeviceHandle handle_of(int ordinal) const {
    DeviceHandle device = 0;
    api_.device_get(&device, ordinal);
    return device;
  }

  Device& device_with(const Attributes& memory) try {
    if (memory.query_failed()) api_.fail_call(api_.pointer_get_attributes.name(), memory.result);
    return device_of(memory.owner ? memory.owner : context_for(memory));
  } catch (const Error& error) {
    if (error.error_class() == ErrorClass::buffer) throw;  // That is a mistake in the argument, and not a failure.
    return failed_device(Vendor::cuda, error);
  }

  /// For memory that belongs to no context: the GPU's primary one if the program is using it, or else this thread's.
  /// A context on another GPU will not do, since its kernels would fault on the memory.
  [[nodiscard]] ContextHandle context_for(const Attributes& memory) const {
    const int ordinal = std::max(memory.ordinal, 0);
    const DeviceHandle device = handle_of(ordinal);
    ContextHandle context = nullptr;
    unsigned flags = 0;
    int active = 0;
    api_.primary_ctx_get_state(device, &flags, &active);
    if (active != 0) {
      // The program's own reference keeps the context alive.
      api_.primary_ctx_retain(&context, device);
      api_.primary_ctx_release(device);
      return context;
    }
    api_.ctx_get_current(&context);
    DeviceHandle current_device = 0;
    if (context) api_.ctx_get_device(&current_device);
    if (context && (current_device == device || memory.type == MemoryType::host)) return context;
    throw Error(ErrorClass::buffer,
                base::format("the buffer is on GPU {}, where the program has no context. Make one current", ordinal));
  }

  /// cudaMemcpy and cudaMemset may return before they have finished, yet programs pass their results straight to MPI.
  /// From now on they finish first in the current context, and those that are under way are waited for.
  void make_copies_synchronous() const {
    unsigned flags = 0;
    api_.ctx_get_flags(&flags);
    if ((flags & ctx_sync_memops) == 0) api_.ctx_set_flags(flags | ctx_sync_memops);
    api_.stream_synchronize(nullptr);
  }

  /// A context that is made anew can have its predecessor's handle, but not its id.
  Device& device_of(ContextHandle context) {
    unsigned long long id = 0;
    api_.ctx_get_id(context, &id);
    const std::lock_guard lock(mutex_);
    std::unique_ptr<Device>& device = devices_[id];
    if (!device) {
      const CurrentContext current(api_, context);
      make_copies_synchronous();
      DeviceHandle handle = 0;
      api_.ctx_get_device(&handle);
      DeviceUuid uuid{};
      api_.device_get_uuid(&uuid, handle);
      int ordinal = 0;
      while (handle_of(ordinal) != handle) ++ordinal;
      device =
          std::make_unique<Device>(Vendor::cuda, std::make_unique<CudaContext>(api_, context, id, ordinal, uuid.bytes));
    }
    return *device;
  }

  Api api_;
  std::mutex mutex_;
  std::map<unsigned long long, std::unique_ptr<Device>> devices_;
};

}  // namespace

std::unique_ptr<Driver> make_driver(const base::SharedLibrary& library) {
  return std::make_unique<CudaDriver>(library);
}

bool has_current_context(const Driver& driver) { return static_cast<const CudaDriver&>(driver).has_current_context(); }

}  // namespace starling::gpu::cuda
