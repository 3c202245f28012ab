#include "gpu/drivers.hpp"

#include <dlfcn.h>

#include <thread>

#include "units.hpp"

namespace starling::datatype {
namespace {

// Every glibc has these two libraries, and nothing else loads them.
constexpr const char* plug_in = "libanl.so.1";
constexpr const char* other_library = "libBrokenLocale.so.1";

bool is_loaded(const char* library) {
  void* handle = ::dlopen(library, RTLD_LAZY | RTLD_NOLOAD);
  return handle && ::dlclose(handle) == 0;
}

gpu::MemoryKind kind_of(const void* data) { return gpu::locate(address_of(data)).kind; }

void expect_device_memory_is_found() {
  cuda().use_gpu(0);
  EXPECT_TRUE(gpu::may_be_in_use());
  EXPECT_EQ(gpu::locate(GpuMemory(1).address()).kind, gpu::MemoryKind::device);
}

TEST(LoadWatch, ADriverThatIsLoadedLaterIsFound) {
  in_fresh_process([] {
    gpu::watch_for_drivers(gpu::LoadWatch());
    EXPECT_FALSE(gpu::may_be_in_use());
    EXPECT_EQ(kind_of(plug_in), gpu::MemoryKind::system);
    EXPECT_FALSE(is_loaded("libcuda.so.1"));
    expect_device_memory_is_found();
  });
}

TEST(LoadWatch, ADriverThatWasLoadedEarlierIsFound) {
  in_fresh_process([] {
    ASSERT_TRUE(cuda().is_loaded());
    const gpu::LoadWatch watch;
    ASSERT_NE(::dlopen(other_library, RTLD_NOW), nullptr);
    gpu::watch_for_drivers(watch);
    expect_device_memory_is_found();
  });
}

TEST(LoadWatch, APlugInCanStillBeUnloaded) {
  in_fresh_process([] {
    void* handle = ::dlopen(plug_in, RTLD_NOW);
    ASSERT_NE(handle, nullptr);
    gpu::watch_for_drivers(gpu::LoadWatch());
    ::dlclose(handle);
    EXPECT_FALSE(is_loaded(plug_in));
    EXPECT_EQ(gpu::loaded_driver(gpu::Vendor::cuda), nullptr);
    expect_device_memory_is_found();
  });
}

TEST(LoadWatch, ALibraryOfStarlingsIsWatchedAndPinned) {
  in_fresh_process([] {
    void* handle = ::dlopen(plug_in, RTLD_NOW);
    const gpu::LoadWatch watch;
    void* own = ::dlopen(other_library, RTLD_NOW);
    ASSERT_TRUE(handle && own);
    gpu::watch_for_drivers(watch);
    ::dlclose(handle);
    ::dlclose(own);
    EXPECT_FALSE(is_loaded(plug_in));
    EXPECT_TRUE(is_loaded(other_library));
    EXPECT_FALSE(gpu::may_be_in_use());
    expect_device_memory_is_found();
  });
}

TEST(Drivers, LookingInitialisesNothingAndMakesNoContext) {
  in_fresh_process([] {
    EXPECT_TRUE(gpu::supports(gpu::Vendor::cuda));
    EXPECT_EQ(kind_of(plug_in), gpu::MemoryKind::system);
    int count = 0;
    EXPECT_EQ(cuda().device_get_count.attempt(&count), Result::not_initialized);

    EXPECT_EQ(std::ssize(gpu::load(gpu::Vendor::cuda).describe()), 1 + cuda().gpu_count());
    EXPECT_EQ(kind_of(plug_in), gpu::MemoryKind::system);
    unsigned flags = 0;
    int active = 1;
    cuda().primary_ctx_get_state(0, &flags, &active);
    EXPECT_EQ(active, 0);
  });
}

TEST(Drivers, WatchingCallsNothingAndHostMemoryCostsOneCall) {
  SKIP_WITHOUT_STAND_IN();
  in_fresh_process([] {
    gpu::watch_for_drivers(gpu::LoadWatch());
    EXPECT_EQ(cuda().call_count(nullptr), 0);
    cuda().use_gpu(0);
    const GpuMemory pinned(1, Kind::pinned);
    const CallCounter counter(nullptr);
    EXPECT_EQ(kind_of(plug_in), gpu::MemoryKind::system);
    EXPECT_EQ(gpu::locate(pinned.address()).kind, gpu::MemoryKind::pinned);
    EXPECT_EQ(counter.calls(), 2);
  });
}

TEST(Drivers, MemoryOfNoContextUsesTheThreadsIfThereIsNoPrimaryOne) {
  in_fresh_process([] {
    cuda_driver::ContextHandle context = nullptr;
    cuda().init(0);
    cuda().ctx_create(&context, nullptr, 0, 0);
    const GpuMemory memory(1, Kind::mapped);
    EXPECT_EQ(gpu::locate(memory.address()).device, &current_device());
    std::thread([&] {
      EXPECT_ERROR(gpu::locate(memory.address()), buffer, "GPU 0, where the program has no context");
      if (cuda().gpu_count() < 2) return;
      cuda().use_gpu(1);
      EXPECT_ERROR(gpu::locate(memory.address()), buffer, "GPU 0, where the program has no context");
    }).join();
  });
}

using Locating = GpuTest;

TEST_F(Locating, EachKindOfMemory) {
  gpu::Device& device = current_device();
  EXPECT_EQ(device.context().ordinal(), 0);
  for (const Kind kind : {Kind::device, Kind::managed, Kind::pinned, Kind::pool, Kind::mapped, Kind::mapped_on_host}) {
    SCOPED_TRACE(static_cast<int>(kind));
    const GpuMemory memory(100, kind);
    const gpu::Location location = gpu::locate(memory.address() + 99);
    EXPECT_EQ(location.kind, kind == Kind::managed  ? gpu::MemoryKind::managed
                             : kind == Kind::pinned ? gpu::MemoryKind::pinned
                                                    : gpu::MemoryKind::device);
    EXPECT_EQ(location.device, kind == Kind::pinned ? nullptr : &device);
  }
}

TEST_F(Locating, EachContextHasItsOwnDevice) {
  gpu::Device* primary = &current_device();
  const GpuMemory memory(1);
  const int last_gpu = cuda().gpu_count() - 1;
  cuda_driver::ContextHandle second = nullptr;
  cuda().ctx_create(&second, nullptr, 0, last_gpu);
  gpu::Device& device = current_device();
  EXPECT_NE(&device, primary);
  EXPECT_EQ(device.context().ordinal(), last_gpu);
  EXPECT_EQ(device.context().uuid() == primary->context().uuid(), last_gpu == 0);
  EXPECT_EQ(gpu::locate(memory.address()).device, primary);
  cuda().ctx_destroy(second);
}

TEST_F(Locating, AFailedQueryIsAnErrorOnlyForDeviceMemory) {
  SKIP_WITHOUT_STAND_IN();
  const GpuMemory memory(1);
  const InjectedFailure failure("cuPointerGetAttributes", Result::illegal_address, 1, Repeat::from_then_on);
  EXPECT_EQ(kind_of(plug_in), gpu::MemoryKind::system);
  Memory packed(1);
  EXPECT_ERROR(pack(bytes_in(memory, 0, 1), 0, packed), other, "cuPointerGetAttributes");
}

TEST_F(Locating, AResetContextGetsANewDevice) {
  const gpu::Device* old = &current_device();
  reset_gpu();
  EXPECT_NE(&current_device(), old);
}

}  // namespace
}  // namespace starling::datatype
