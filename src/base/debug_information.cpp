#include "base/debug_information.hpp"

#include <backtrace.h>

#include "base/function_name.hpp"

namespace starling::base {
namespace {

void ignore_failure(void* /*result*/, const char* /*message*/, int /*error_number*/) {}

int take_frame(void* result, std::uintptr_t /*address*/, const char* file, int line, const char* function) {
  static_cast<std::vector<Frame>*>(result)->push_back(
      {.function = function ? function_name(function) : "", .file = file ? file : "", .line = line});
  return 0;
}

void take_symbol(void* result, std::uintptr_t /*address*/, const char* name, std::uintptr_t /*start*/,
                 std::uintptr_t /*size*/) {
  if (name) static_cast<Frame*>(result)->function = function_name(name);
}

}  // namespace

std::vector<Frame> look_up_debug_information(std::uintptr_t address) {
  static backtrace_state* const state = ::backtrace_create_state(nullptr, /*threaded=*/1, ignore_failure, nullptr);
  std::vector<Frame> frames;
  if (!state) return frames;
  ::backtrace_pcinfo(state, address, take_frame, ignore_failure, &frames);
  if (frames.empty()) frames.emplace_back();
  if (frames.back().function.empty()) ::backtrace_syminfo(state, address, take_symbol, ignore_failure, &frames.back());
  return frames;
}

}  // namespace starling::base
