// The file system of the working folder, and whether hosts share it.
#pragma once

#include <string>

#include "cli/doctor/analysis/facts.hpp"

namespace starling::cli::doctor {

/// An empty file in the working folder, which lasts as long as the object.
class ScratchFile {
 public:
  ScratchFile();
  ScratchFile(const ScratchFile&) = delete;
  ScratchFile& operator=(const ScratchFile&) = delete;
  ~ScratchFile();

  /// Empty if the file could not be made.
  [[nodiscard]] const std::string& name() const { return name_; }

 private:
  std::string name_;
};

/// `marker` is the name of the first host's scratch file, or is empty if there is none to look for.
FolderFacts inspect_folder(const std::string& marker);

}  // namespace starling::cli::doctor
