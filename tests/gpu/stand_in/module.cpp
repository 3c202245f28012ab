// Loads modules of PTX, and launches their kernels.
#include <cstdio>
#include <cstring>
#include <map>
#include <memory>
#include <vector>

#include "ptx/launch.hpp"
#include "ptx/parser.hpp"
#include "stream.hpp"

namespace stand_in {
namespace {

/// A module has one kernel, whose handle is the same number as the module's.
struct Module {
  const Context* context;
  std::shared_ptr<const ptx::Program> program;
};

using Modules = std::map<const void*, Module>;

const Module& module_of(const void* handle) {
  require(handle != nullptr, Result::invalid_handle);
  const auto found = the<Modules>().find(handle);
  if (found == the<Modules>().end()) misuse("the module of %p has been destroyed, or never existed", handle);
  require(found->second.context == &current_context(), Result::invalid_handle);
  return found->second;
}

std::shared_ptr<const ptx::Program> compile(const char* text) try {
  return std::make_shared<const ptx::Program>(ptx::parse(text));
} catch (const ptx::Invalid& invalid) {
  std::fprintf(stderr, "CUDA stand-in: cuModuleLoadData: %s\n", invalid.what());
  throw Refusal{Result::invalid_ptx};
}

std::vector<std::byte> copy_arguments(const ptx::Program& program, void** arguments) {
  std::vector<std::byte> bytes(program.parameter_size());
  for (const ptx::Parameter& parameter : program.parameters) {
    require(arguments != nullptr);
    std::memcpy(&bytes[parameter.offset], *arguments++, parameter.size);
  }
  return bytes;
}

}  // namespace

void destroy_modules_of(const Context& context) {
  std::erase_if(the<Modules>(), [&](const auto& entry) { return entry.second.context == &context; });
}

STAND_IN_EXPORT Result cuModuleLoadData(ModuleHandle* handle, const void* text) {
  return call(__func__, [&] {
    const Context& context = current_context();
    require(handle != nullptr && text != nullptr);
    const Module loaded{&context, compile(static_cast<const char*>(text))};
    *handle = new_handle<ModuleHandle>();
    the<Modules>().emplace(*handle, loaded);
  });
}

STAND_IN_EXPORT Result cuModuleGetFunction(FunctionHandle* function, ModuleHandle handle, const char* name) {
  return call(__func__, [&] {
    require(name != nullptr);
    require(module_of(handle).program->name == name, Result::not_found);
    output(function) = reinterpret_cast<FunctionHandle>(handle);
  });
}

STAND_IN_EXPORT Result cuLaunchKernel(FunctionHandle function, unsigned blocks, unsigned blocks_y, unsigned blocks_z,
                                      unsigned threads, unsigned threads_y, unsigned threads_z, unsigned shared_size,
                                      StreamHandle handle, void** arguments, void** extra) {
  return call(__func__, [&] {
    Stream& stream = stream_of(handle);
    const Module& loaded = module_of(function);
    require(stream.context == loaded.context, Result::invalid_handle);
    require(blocks > 0 && blocks < 1U << 31 && threads > 0 && threads <= 1024);
    require(blocks_y > 0 && blocks_z > 0 && threads_y > 0 && threads_z > 0);
    require((blocks_y | blocks_z | threads_y | threads_z) == 1 && shared_size == 0 && !extra, Result::not_supported);
    const ptx::Launch launch{loaded.program, copy_arguments(*loaded.program, arguments),
                             blocks,         threads,
                             loaded.context, last_serial_number()};
    stream.start({[launch] { ptx::run(launch); }});
  });
}

}  // namespace stand_in
