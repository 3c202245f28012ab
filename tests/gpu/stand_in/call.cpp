#include "call.hpp"

#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>
#include <string_view>

namespace stand_in {
namespace {

struct FunctionRecord {
  std::int64_t calls = 0;
  std::int64_t failing_call = 0;
  Result failure = Result::success;
  Repeat repeat = Repeat::once;
};

struct Calls {
  std::mutex mutex;
  std::map<std::string, FunctionRecord, std::less<>> functions;
  std::int64_t total = 0;
  const char* current = "";
  std::uint64_t serial_number = 0;
};

FunctionRecord& record_of(std::string_view function) {
  const std::string_view name = function.substr(0, function.find("_v"));
  auto& functions = the<Calls>().functions;
  const auto known = functions.find(name);
  return known != functions.end() ? known->second : functions[std::string(name)];
}

/// A test that misspells a name would otherwise count no calls, and pass. This takes the dynamic linker's lock, and so
/// must come before the driver's.
void require_function(const std::string& name) {
  void* self = ::dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  for (const char* version : {"", "_v2", "_v4"}) {
    if (::dlsym(self, (name + version).c_str())) return;
  }
  misuse("there is no function %s", name.c_str());
}

}  // namespace

void misuse(const char* format, ...) {
  std::array<char, 400> text{};
  std::va_list arguments;
  va_start(arguments, format);
  std::vsnprintf(text.data(), text.size(), format, arguments);
  va_end(arguments);
  std::fprintf(stderr, "CUDA stand-in: %s: %s\n", the<Calls>().current, text.data());
  std::abort();
}

std::uint64_t next_serial_number() { return ++the<Calls>().serial_number; }
std::uint64_t last_serial_number() { return the<Calls>().serial_number; }

std::unique_lock<std::mutex> lock_driver() { return std::unique_lock(the<Calls>().mutex); }

void begin_call(const char* function) {
  the<Calls>().current = function;
  ++the<Calls>().total;
  FunctionRecord& record = record_of(function);
  ++record.calls;
  const bool due =
      record.repeat == Repeat::once ? record.calls == record.failing_call : record.calls >= record.failing_call;
  require(!due || record.failure == Result::success, record.failure);
}

STAND_IN_EXPORT void stand_in_fail_call(const char* function, int nth, Result result, Repeat repeat) {
  require_function(function);
  const std::unique_lock lock = lock_driver();
  FunctionRecord& record = record_of(function);
  record = {record.calls, record.calls + nth, result, repeat};
}

STAND_IN_EXPORT std::int64_t stand_in_call_count(const char* function) {
  if (function) require_function(function);
  const std::unique_lock lock = lock_driver();
  return function ? record_of(function).calls : the<Calls>().total;
}

}  // namespace stand_in
