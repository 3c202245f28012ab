#include "device.hpp"

#include <pthread.h>

#include <cstdio>
#include <cstdlib>
#include <string_view>

namespace stand_in {
namespace {

struct Machine {
  int gpus = 0;  ///< Zero until cuInit has succeeded.
  std::size_t memory = 0;
  bool peer_access = true;
  bool forked = false;
};

long number_from(const char* variable, long otherwise, long most) {
  const char* text = std::getenv(variable);
  if (!text) return otherwise;
  char* end = nullptr;
  const long number = std::strtol(text, &end, 10);
  if (end == text || *end != '\0' || number < 0 || number > most) {
    misuse("%s is '%s', but must be a number from 0 to %ld", variable, text, most);
  }
  return number;
}

void initialize() {
  Machine& machine = the<Machine>();
  require(!machine.forked, Result::not_initialized);
  if (machine.gpus > 0) return;
  machine.gpus = static_cast<int>(number_from("STAND_IN_GPUS", 1, most_gpus));
  require(machine.gpus > 0, Result::no_device);
  machine.memory = number_from("STAND_IN_GPU_MEMORY", 8192, 16384) << 20;
  const char* peer_access = std::getenv("STAND_IN_PEER_ACCESS");
  machine.peer_access = !peer_access || std::string_view(peer_access) != "no";
  ::pthread_atfork(nullptr, nullptr, [] { the<Machine>().forked = true; });
}

/// These are the real driver's words.
const char* text_of(Result result) {
  using enum Result;
  switch (result) {
    case success:
      return "no error";
    case invalid_value:
      return "invalid argument";
    case out_of_memory:
      return "out of memory";
    case not_initialized:
      return "initialization error";
    case deinitialized:
      return "driver shutting down";
    case no_device:
      return "no CUDA-capable device is detected";
    case invalid_device:
      return "invalid device ordinal";
    case invalid_context:
      return "invalid device context";
    case map_failed:
      return "mapping of buffer object failed";
    case peer_access_unsupported:
      return "peer access is not supported between these two devices";
    case Result::jit_compilation_disabled:
      return "PTX JIT compilation was disabled";
    case Result::invalid_ptx:
      return "a PTX JIT compilation failed";
    case invalid_handle:
      return "invalid resource handle";
    case not_found:
      return "named symbol not found";
    case not_ready:
      return "device not ready";
    case illegal_address:
      return "an illegal memory access was encountered";
    case context_is_destroyed:
      return "context is destroyed";
    case host_memory_already_registered:
      return "part or all of the requested memory range is already mapped";
    case host_memory_not_registered:
      return "pointer does not correspond to a registered memory region";
    case launch_failed:
      return "unspecified launch failure";
    case not_supported:
      return "operation not supported";
    case unknown:
      return "unknown error";
  }
  return nullptr;
}

}  // namespace

void require_initialized() { require(the<Machine>().gpus > 0 && !the<Machine>().forked, Result::not_initialized); }

int checked_gpu(DeviceHandle device) {
  require(device >= 0 && device < the<Machine>().gpus, Result::invalid_device);
  return device;
}

std::size_t memory_of_a_gpu() { return the<Machine>().memory; }

bool can_map(int gpu, int owner) { return gpu == owner || the<Machine>().peer_access; }

STAND_IN_EXPORT Result cuInit(unsigned flags) {
  return call_at_any_time(__func__, [&] {
    require(flags == 0);
    initialize();
  });
}

STAND_IN_EXPORT Result cuDriverGetVersion(int* version) {
  return call_at_any_time(__func__, [&] { output(version) = 13000; });
}

STAND_IN_EXPORT Result cuGetErrorString(Result result, const char** text) {
  return call_at_any_time(__func__, [&] {
    output(text) = text_of(result);
    require(*text != nullptr);
  });
}

STAND_IN_EXPORT Result cuDeviceGetCount(int* count) {
  return call(__func__, [&] { output(count) = the<Machine>().gpus; });
}

STAND_IN_EXPORT Result cuDeviceGet(DeviceHandle* device, int ordinal) {
  return call(__func__, [&] { output(device) = checked_gpu(ordinal); });
}

STAND_IN_EXPORT Result cuDeviceGetName(char* name, int size, DeviceHandle device) {
  return call(__func__, [&] {
    checked_gpu(device);
    require(name != nullptr && size > 0);
    std::snprintf(name, size, "Stand-in GPU");
  });
}

STAND_IN_EXPORT Result cuDeviceGetUuid_v2(DeviceUuid* uuid, DeviceHandle device) {
  return call(__func__, [&] {
    output(uuid).bytes.fill(std::byte{0x5a});
    uuid->bytes.back() = static_cast<std::byte>(checked_gpu(device));
  });
}

STAND_IN_EXPORT Result cuDeviceCanAccessPeer(int* can, DeviceHandle device, DeviceHandle peer) {
  return call(__func__, [&] { output(can) = checked_gpu(device) != checked_gpu(peer) && can_map(device, peer); });
}

}  // namespace stand_in
