// The info hints that a file supports. Other keys and invalid values are ignored.
#pragma once

#include <sys/types.h>

#include "comm/info.hpp"
#include "io/striping.hpp"

namespace starling::io {

/// This struct is broadcast as raw bytes, so it must have no padding.
struct Hints {
  /// Applies the hints in `info`, which may be null.
  void update(const comm::Info* info);
  void describe(comm::Info& info) const;

  /// cb_buffer_size. The default is large enough to make the cost of a round's messages and system call negligible, and
  /// small enough that the data is still in the processor's cache when the kernel copies it.
  Bytes window_size = 1 << 20;
  int most_aggregators = 0;  ///< cb_nodes, or zero if it was not given.
  int collective_buffering = 1;
};

/// Returns the file_perm hint, as open(2)'s permissions for a new file.
mode_t permissions_in(const comm::Info* info);

/// Returns the striping that the hints ask for.
Striping striping_in(const comm::Info* info);

/// Sets the hints for whichever parts of the striping are known.
void describe_striping(const Striping& striping, comm::Info& info);

}  // namespace starling::io
