// A secret on the shared file system, for daemons that a scheduler starts with no private stream or environment. A
// command line will not do, since every user of a host can read that.
//
// Only the job's user can read the file. There is a copy in the working folder and one in the home folder, because
// either may be read-only, or local to this host. Both are removed with this object.
#pragma once

#include <string>
#include <vector>

namespace starling::launcher {

class SecretFile {
 public:
  explicit SecretFile(const std::string& working_folder);
  SecretFile(const SecretFile&) = delete;
  SecretFile& operator=(const SecretFile&) = delete;
  ~SecretFile();

  [[nodiscard]] const std::string& secret() const { return secret_; }
  /// The paths are absolute. There are none if no copy could be written.
  [[nodiscard]] const std::vector<std::string>& paths() const { return paths_; }

 private:
  std::string secret_;
  std::vector<std::string> paths_;
};

}  // namespace starling::launcher
