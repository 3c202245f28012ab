// Independent I/O: moves data between memory and a file view without the help of any other rank.
//
// A write touches only the requested bytes, so it needs no lock to be safe beside other ranks' writes. A read may use
// data sieving: it also fetches the holes between short runs, and discards them.
#pragma once

#include "io/view.hpp"

namespace starling::io {

struct FileTransfer {
  Direction direction;
  const FileView* view;
  ByteRange positions;
  Buffer memory;  ///< The start of its packed form corresponds to the file's bytes at `positions`.
};

/// Returns the number of bytes moved, which is less than requested only if a read reaches the end of the file. An
/// atomic transfer is never interleaved with another atomic transfer. The I/O thread may call this for memory on the
/// host.
Bytes transfer_independently(Storage& storage, const FileTransfer& transfer, bool atomic);

}  // namespace starling::io
