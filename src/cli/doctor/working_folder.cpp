#include "cli/doctor/working_folder.hpp"

#include <fcntl.h>
#include <mntent.h>

#include <array>
#include <climits>
#include <system_error>

#include "base/descriptor.hpp"
#include "base/text.hpp"
#include "job/protocol.hpp"

namespace starling::cli::doctor {
namespace {

/// Only these options of a mount are recorded, since others can name servers and users. Each keeps locks within a host.
constexpr std::array local_lock_options{"localflock", "nolock", "local_lock=all", "local_lock=posix"};

void read_mount(FolderFacts& folder) {
  FILE* table = ::setmntent("/proc/self/mounts", "re");
  if (!table) return;
  std::size_t longest = 0;
  while (const mntent* mount = ::getmntent(table)) {
    std::string prefix = mount->mnt_dir;
    if (!prefix.ends_with('/')) prefix += '/';
    // Of two mounts at one place, the later hides the earlier.
    if (prefix.size() < longest || !(folder.path + '/').starts_with(prefix)) continue;
    longest = prefix.size();
    folder.file_system = mount->mnt_type;
    folder.lock_problem.clear();
    for (const char* option : local_lock_options) {
      if (::hasmntopt(mount, option)) folder.lock_problem = base::format("it is mounted with {}", option);
    }
  }
  ::endmntent(table);
}

}  // namespace

ScratchFile::ScratchFile() : name_(base::format(".starling-doctor-{:016x}", job::random_id())) {
  if (!base::Descriptor(::open(name_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600))) name_.clear();
}

ScratchFile::~ScratchFile() {
  if (!name_.empty()) ::unlink(name_.c_str());
}

FolderFacts inspect_folder(const std::string& marker) {
  FolderFacts folder;
  std::array<char, PATH_MAX> path{};
  folder.path = ::getcwd(path.data(), path.size()) ? path.data() : "(gone)";
  folder.file_system = "unknown";
  read_mount(folder);
  // No host has looked this name up before, so none can have cached its absence.
  if (!marker.empty()) folder.sharing = ::access(marker.c_str(), F_OK) == 0 ? Sharing::shared : Sharing::separate;

  const ScratchFile scratch;
  const base::Descriptor file(::open(scratch.name().c_str(), O_RDWR | O_CLOEXEC));
  folder.writable = static_cast<bool>(file);
  struct flock lock{};
  lock.l_type = F_WRLCK;
  if (file && ::fcntl(file.get(), F_SETLK, &lock) < 0) {
    folder.lock_problem = "fcntl says " + std::generic_category().message(errno);
  }
  return folder;
}

}  // namespace starling::cli::doctor
