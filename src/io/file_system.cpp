#include "io/file_system.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <strings.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <optional>
#include <vector>

namespace starling::io {
namespace {

/// LL_SUPER_MAGIC in Lustre's lustre_user.h.
constexpr int lustre_magic = 0x0BD00BD0;

/// ROMIO's names for its drivers. Starling reaches each of those file systems where it is mounted.
constexpr std::array<std::string_view, 10> romio_prefixes{
    "daos:", "gpfs:", "ime:", "lustre:", "nfs:", "panfs:", "pvfs2:", "quobyte:", "ufs:", "xfs:"};

std::size_t prefix_size(const std::string& name) {
  for (const std::string_view prefix : romio_prefixes) {
    if (::strncasecmp(name.c_str(), prefix.data(), prefix.size()) == 0) return prefix.size();
  }
  return 0;
}

FileSystem recognise(const struct statfs& status) {
  if (status.f_type == NFS_SUPER_MAGIC) return FileSystem::nfs;
  return status.f_type == lustre_magic ? FileSystem::lustre : FileSystem::other;
}

std::optional<FileSystem> file_system_at(const std::string& name) {
  struct statfs status{};
  return ::statfs(name.c_str(), &status) == 0 ? std::optional(recognise(status)) : std::nullopt;
}

/// Refreshes the attributes of the NFS folders in the path, and returns whether the file's own folder is on NFS.
/// Failures are ignored, since the call that uses the name will report them.
bool revalidate_folders(const std::string& name) {
  // A folder that seems to be missing counts as NFS, because the client may have cached a stale lookup for it.
  std::vector<std::string> folders;
  for (std::string_view rest = name; !rest.empty();) {
    rest = rest.substr(0, rest.rfind('/'));
    std::string folder = std::string(rest) + '/';
    if (file_system_at(folder).value_or(FileSystem::nfs) != FileSystem::nfs) break;
    folders.push_back(std::move(folder));
  }
  std::ranges::reverse(folders);
  for (const std::string& folder : folders) {
    struct statx status{};
    ::statx(AT_FDCWD, folder.c_str(), AT_STATX_FORCE_SYNC, STATX_MTIME, &status);
  }
  return !folders.empty() && file_system_at(folders.front()) == FileSystem::nfs;
}

/// Calls `refresh` for the name and, if that is a symbolic link, for each name that it leads to. Only names on NFS
/// count.
void along_links(std::filesystem::path name, auto refresh) {
  constexpr int most_links = 40;  // Linux follows no more than this.
  std::error_code not_a_link;
  for (int links = 0; links <= most_links && !not_a_link; ++links) {
    if (revalidate_folders(name)) refresh(name.c_str());
    name = name.parent_path() / std::filesystem::read_symlink(name, not_a_link);
  }
}

}  // namespace

FileSystem file_system_of(const base::Descriptor& file) {
  struct statfs status{};
  return ::fstatfs(file.get(), &status) == 0 ? recognise(status) : FileSystem::other;
}

bool is_literal(const std::string& name) {
  struct stat status{};
  return prefix_size(name) > 0 && ::lstat(name.substr(0, name.find('/')).c_str(), &status) == 0;
}

std::string path_in(const std::string& name, bool literal) { return literal ? name : name.substr(prefix_size(name)); }

std::string real_name(const std::string& name) {
  std::error_code error;
  const std::filesystem::path real = std::filesystem::canonical(name, error);
  return error ? name : real.string();
}

dev_t device_of(const std::string& name) {
  struct stat status{};
  return ::stat(name.c_str(), &status) == 0 ? status.st_dev : 0;
}

// link() needs to know whether its new name is free, so the client checks its cached entry with the server. The call
// itself always fails, because a folder cannot be hard-linked.
void revalidate(const std::string& name) {
  along_links(name, [](const char* path) { static_cast<void>(::link("/", path) == 0); });
}

// mkdir() reaches the server even if the client has cached that the name is missing. The server refuses it, which makes
// the client drop its cached entry.
void revalidate_existing(const std::string& name) {
  along_links(name, [](const char* path) {
    if (::mkdir(path, 0) == 0) ::rmdir(path);
  });
}

}  // namespace starling::io
