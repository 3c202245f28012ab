// A library that is loaded only if it turns out to be needed, and is never unloaded.
#pragma once

#include <dlfcn.h>

#include <optional>
#include <string_view>

#include "base/error.hpp"

namespace starling::base {

class SharedLibrary {
 public:
  /// Throws an Error if loading fails. Its text is `error_pattern`, with the loader's reason in place of {}.
  explicit SharedLibrary(const char* file, std::string_view error_pattern = "{}")
      : file_(file), handle_(::dlopen(file, RTLD_NOW | RTLD_LOCAL)) {
    if (handle_) return;
    const char* reason = ::dlerror();
    throw Error(ErrorClass::other, format_arguments(error_pattern, fmt::make_format_args(reason)));
  }

  /// The library with this soname, if something else has loaded it already. If not, no file is looked at.
  static std::optional<SharedLibrary> if_loaded(const char* soname);

  /// Null if the library has no such function.
  template <typename Function>
  Function* find_optional(const char* name) const {
    return reinterpret_cast<Function*>(::dlsym(handle_, name));
  }

  /// Throws an Error if the library has no such function.
  template <typename Function>
  Function* find(const char* name) const {
    Function* function = find_optional<Function>(name);
    if (!function) fail(ErrorClass::other, "{} has no {}", file_, name);
    return function;
  }

 private:
  SharedLibrary(void* handle, const char* file) : file_(file), handle_(handle) {}

  const char* file_;
  void* handle_;
};

}  // namespace starling::base
