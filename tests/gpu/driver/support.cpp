#include "support.hpp"

#include <spawn.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <iostream>
#include <stdexcept>
#include <string>
#include <string_view>

namespace gpu_test {
namespace {

using cuda_driver::address_of;
using cuda_driver::PointerAttribute;

constexpr std::string_view owner_option = "--own-memory-on-gpu";

/// The reply is the same message, with the results filled in.
struct OwnerMessage {
  enum class Request { allocate, free, first_byte, free_memory };

  Request request;
  MemoryOwner::Shared memory{};
  std::size_t value = 0;
};

OwnerMessage ask(int socket, OwnerMessage message) {
  if (::send(socket, &message, sizeof message, MSG_NOSIGNAL) < 0 || ::recv(socket, &message, sizeof message, 0) <= 0) {
    throw std::runtime_error("the process that owns the memory has ended");
  }
  return message;
}

void serve(OwnerMessage& message) {
  MemoryOwner::Shared& memory = message.memory;
  std::size_t total = 0;
  switch (message.request) {
    case OwnerMessage::Request::allocate:
      cuda().mem_alloc(&memory.address, memory.size);
      cuda().memset_d8(memory.address, static_cast<unsigned char>(message.value), memory.size);
      cuda().ctx_synchronize();
      cuda().ipc_get_mem_handle(&memory.handle, memory.address);
      memory.id = buffer_id_of(memory.address);
      break;
    case OwnerMessage::Request::free:
      cuda().mem_free(memory.address);
      break;
    case OwnerMessage::Request::first_byte:
      message.value = std::to_integer<std::size_t>(read_memory(memory.address, 1)[0]);
      break;
    case OwnerMessage::Request::free_memory:
      cuda().mem_get_info(&message.value, &total);
      break;
  }
}

int own_memory(int gpu) try {
  cuda().use_gpu(gpu);
  ::prctl(PR_SET_DUMPABLE, cuda().is_stand_in() ? 0 : 1);
  for (OwnerMessage message{}; ::recv(STDIN_FILENO, &message, sizeof message, 0) > 0;) {
    serve(message);
    ::send(STDIN_FILENO, &message, sizeof message, 0);
  }
  // LeakSanitizer traces the process as it exits.
  ::prctl(PR_SET_DUMPABLE, 1);
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

/// GoogleTest prints nothing in the child of a death test.
[[noreturn]] void exit_with_failures() {
  const testing::TestResult& result = *testing::UnitTest::GetInstance()->current_test_info()->result();
  for (int part = 0; part < result.total_part_count(); ++part) std::cerr << result.GetTestPartResult(part);
  std::exit(result.Failed() ? 1 : 0);
}

template <typename T>
T attribute_of(DevicePointer address, PointerAttribute attribute) {
  T value{};
  void* place = &value;
  cuda().pointer_get_attributes(1, &attribute, &place, address);
  return value;
}

}  // namespace

void in_fresh_process(const std::function<void()>& checks) {
  EXPECT_EXIT((checks(), exit_with_failures()), testing::ExitedWithCode(0), "");
}

void reset_gpu() {
  cuda_driver::DeviceHandle device = 0;
  cuda().device_get(&device, 0);
  cuda().primary_ctx_reset(device);
  cuda().use_gpu(0);
}

void write_memory(DevicePointer to, std::span<const std::byte> from) {
  cuda().copy_and_wait(to, address_of(from.data()), from.size());
}

Memory read_memory(DevicePointer from, std::size_t size) {
  Memory bytes(size);
  cuda().copy_and_wait(address_of(bytes.data()), from, size);
  return bytes;
}

bool is_allocated(DevicePointer address) { return attribute_of<unsigned>(address, PointerAttribute::memory_type) != 0; }

unsigned long long buffer_id_of(DevicePointer address) {
  return attribute_of<unsigned long long>(address, PointerAttribute::buffer_id);
}

GpuMemory::GpuMemory(std::size_t size, Kind kind) : size_(size), kind_(kind) {
  if (kind == Kind::device) {
    cuda().mem_alloc(&address_, size);
  } else if (kind == Kind::managed) {
    cuda().mem_alloc_managed(&address_, size, cuda_driver::mem_attach_global);
  } else if (kind == Kind::pinned) {
    void* memory = nullptr;
    cuda().mem_host_alloc(&memory, size, 0);
    address_ = address_of(memory);
  } else if (kind == Kind::pool) {
    cuda().mem_alloc_async(&address_, size, nullptr);
    cuda().stream_synchronize(nullptr);
  } else {
    map_granules();
  }
}

GpuMemory::GpuMemory(std::span<const std::byte> contents, Kind kind) : GpuMemory(contents.size(), kind) {
  write_memory(address_, contents);
}

void GpuMemory::map_granules() {
  cuda_driver::AccessDescription access;
  cuda().ctx_get_device(&access.location.id);
  cuda_driver::AllocationProperties properties;
  properties.location =
      kind_ == Kind::mapped ? access.location : cuda_driver::MemLocation{cuda_driver::LocationType::host_numa, 0};
  cuda().mem_get_allocation_granularity(&granule_, &properties, cuda_driver::Granularity::minimum);
  mapped_size_ = (size_ + granule_ - 1) / granule_ * granule_;
  cuda().mem_address_reserve(&address_, mapped_size_, 0, 0, 0);
  for (std::size_t offset = 0; offset < mapped_size_; offset += granule_) {
    cuda_driver::AllocationHandle allocation = 0;
    cuda().mem_create(&allocation, granule_, &properties, 0);
    cuda().mem_map(address_ + offset, granule_, 0, allocation, 0);
    cuda().mem_release(allocation);
  }
  cuda().mem_set_access(address_, mapped_size_, &access, 1);
}

GpuMemory::~GpuMemory() {
  try {
    for (std::size_t offset = 0; offset < mapped_size_; offset += granule_)
      cuda().mem_unmap(address_ + offset, granule_);
    if (mapped_size_ > 0) {
      cuda().mem_address_free(address_, mapped_size_);
    } else if (kind_ == Kind::pinned) {
      cuda().mem_free_host(reinterpret_cast<void*>(address_));
    } else {
      cuda().mem_free(address_);
    }
  } catch (const std::exception& error) {
    ADD_FAILURE() << error.what();
  }
}

MemoryOwner::MemoryOwner(int gpu) {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) throw std::runtime_error("no sockets");
  socket_ = ends[0];
  std::array<std::string, 3> words{"/proc/self/exe", std::string(owner_option), std::to_string(gpu)};
  const std::array<char*, 4> arguments{words[0].data(), words[1].data(), words[2].data(), nullptr};
  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
  const int error = ::posix_spawn(&process_, arguments[0], &actions, nullptr, arguments.data(), environ);
  ::posix_spawn_file_actions_destroy(&actions);
  ::close(ends[1]);
  if (error != 0) throw std::runtime_error("the process that is to own the memory did not start");
}

MemoryOwner::~MemoryOwner() {
  ::close(socket_);
  int status = -1;
  ::waitpid(process_, &status, 0);
  EXPECT_EQ(status, 0);
}

MemoryOwner::Shared MemoryOwner::allocate(std::size_t size, int value) const {
  return ask(socket_, {OwnerMessage::Request::allocate, {0, 0, size, {}}, static_cast<std::size_t>(value)}).memory;
}

void MemoryOwner::free(const Shared& memory) const { ask(socket_, {OwnerMessage::Request::free, memory}); }

int MemoryOwner::first_byte(const Shared& memory) const {
  return static_cast<int>(ask(socket_, {OwnerMessage::Request::first_byte, memory}).value);
}

std::size_t MemoryOwner::free_memory() const { return ask(socket_, {OwnerMessage::Request::free_memory}).value; }

}  // namespace gpu_test

int main(int argc, char** argv) {
  if (argc == 3 && argv[1] == gpu_test::owner_option) return gpu_test::own_memory(std::atoi(argv[2]));
  ::setenv("STARLING_GPU_IPC_CACHE", std::to_string(gpu_test::ipc_cache_size).c_str(), 1);
  // A forked child cannot use the driver, and this style runs the program again.
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  testing::InitGoogleTest(&argc, argv);
  return RUN_ALL_TESTS();
}
