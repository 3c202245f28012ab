// A secret on the shared file system, for daemons that a scheduler starts with no private stream or environment. A
// command line will not do, since every user of a host can read that.
//
// Only the job's user can read the file. There is a copy in the working folder and one in the home folder, because
// either may be read-only, or local to this host. Both are removed with this object.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace starling::launcher {

class SecretFile {
 public:
  explicit SecretFile(const std::string& working_folder);
  SecretFile(const SecretFile&) = delete;
  SecretFile& operator=(const SecretFile&) = delete;
  ~SecretFile();

  /// Each host has a secret of its own, so that no daemon's call can be diverted to another's port.
  [[nodiscard]] std::string secret_for(int host) const;
  /// The paths are absolute. There are none if no copy could be written.
  [[nodiscard]] const std::vector<std::string>& paths() const { return paths_; }

 private:
  std::string secret_;
  std::vector<std::string> paths_;
};

/// Returns a host's secret from the first of the copies that is a private file of this user. Another user may have put
/// something at a path that is local to this host. Throws an Error if no copy will do.
std::string read_secret_for(int host, std::span<const std::string_view> paths);

}  // namespace starling::launcher
