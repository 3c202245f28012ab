// An executable or a library on disk, which no process need have loaded.
#pragma once

#include <elfutils/libdwfl.h>

#include <cstdint>
#include <memory>

#include "base/frame.hpp"

namespace starling::inspector {

class ObjectFile {
 public:
  explicit ObjectFile(const char* path);

  /// The innermost call at this offset from the object's start. It is empty if the file cannot be read.
  [[nodiscard]] base::Frame frame_at(std::uint64_t offset) const;

 private:
  std::unique_ptr<Dwfl, decltype(&::dwfl_end)> session_;
  Dwfl_Module* object_ = nullptr;
};

}  // namespace starling::inspector
