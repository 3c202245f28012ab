// Sets and reads a file's layout on Lustre, through the client's system calls. It needs none of Lustre's headers or
// libraries.
#pragma once

#include <fcntl.h>

#include "io/striping.hpp"

namespace starling::io::lustre {

/// O_LOV_DELAY_CREATE. A file can be given a layout only once, and gets its folder's default when it is first opened
/// for writing without these flags. They mean nothing for a regular file on any other file system.
inline constexpr int delay_layout = O_NOCTTY | O_ASYNC;

/// Gives a file that was opened with `delay_layout` as much of this striping as Lustre accepts. It does nothing to a
/// file that has a layout, or that is not on Lustre.
void set_striping(const Storage& storage, const Striping& wanted);

/// The result is empty if the file is not on Lustre, or if its layout cannot be read. For a mirrored file it describes
/// the first mirror.
FileLayout layout_of(const Storage& storage);

}  // namespace starling::io::lustre
