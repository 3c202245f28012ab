#include "launcher/abi/gpu_support.hpp"

#include <unistd.h>

#include <string>
#include <string_view>

#include "base/system_file.hpp"

namespace starling::launcher {
namespace {

/// Looks where the ranks' dynamic loader would: in the folders of LD_LIBRARY_PATH, and in its cache.
bool loader_finds(const std::string& library, std::string_view folders) {
  while (!folders.empty()) {
    if (::access(base::format("{}/{}", base::take_field(folders, ':'), library).c_str(), R_OK) == 0) return true;
  }
  // The cache holds each library's path as a C string.
  return base::read_system_file("/etc/ld.so.cache").find('/' + library + '\0') != std::string::npos;
}

}  // namespace

void announce_gpu_support(job::Starter& starter) {
  constexpr std::string_view name = "MPICH_GPU_SUPPORT_ENABLED";
  if (starter.variable(name).empty() && loader_finds("libcuda.so.1", starter.variable("LD_LIBRARY_PATH"))) {
    starter.set_variable(name, "1");
  }
}

}  // namespace starling::launcher
