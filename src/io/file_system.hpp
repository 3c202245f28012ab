// Identifies the file system that a file is on, and gets past the NFS client's cache of names. nfs(5) describes that
// cache under "Directory entry caching".
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>

#include "base/descriptor.hpp"

namespace starling::io {

enum class FileSystem : std::uint8_t { other, nfs, lustre };

FileSystem file_system_of(const base::Descriptor& file);

/// Whether a user's file name seems to have one of ROMIO's prefixes, such as "ufs:", but starts with the whole name of
/// a file or folder that exists. Dropping the prefix would then overwrite or delete some other file.
bool is_literal(const std::string& name);

/// Returns a user's file name without any of ROMIO's prefixes, unless it is `literal`.
std::string path_in(const std::string& name, bool literal);

/// Returns the folder of an absolute name, with its final slash.
inline std::string folder_of(const std::string& name) { return name.substr(0, name.rfind('/') + 1); }

/// Returns the absolute name with all symbolic links resolved, or `name` itself if it cannot be resolved.
std::string real_name(const std::string& name);

/// Returns the device number, or zero if the name does not exist. On one host, names with the same device number are in
/// one file system and share one cache.
dev_t device_of(const std::string& name);

/// Makes the NFS client ask the server about an absolute name, each folder in its path, and the target if it is a
/// symbolic link. The client otherwise caches the result of a lookup, even a failed one, until it learns that the
/// folder has changed. If a folder's time stamp is too coarse to have changed, the client may still miss a new file.
void revalidate(const std::string& name);

/// Like `revalidate`, for a file that is known to exist. Afterwards the client cannot miss the file.
void revalidate_existing(const std::string& name);

}  // namespace starling::io
