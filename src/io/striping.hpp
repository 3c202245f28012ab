// How a file's bytes are spread over the servers of a parallel file system. In Lustre's words, a file is cut into
// stripes, which go round-robin to some object storage targets (OSTs). A composite layout has several components, each
// of which stripes one range of the file in its own way. Stripes are always counted from the start of the file.
#pragma once

#include <vector>

#include "io/storage.hpp"

namespace starling::io {

/// The default values mean "not known" for a file, and "the file system's choice" in a request.
struct Striping {
  static constexpr Count all_osts = -1;

  bool operator==(const Striping&) const = default;

  Bytes unit = 0;    ///< The stripe size.
  Count factor = 0;  ///< The stripe count. It is negative for stripes that will go to all OSTs.
  Count first_ost = -1;
};

/// This struct is broadcast as raw bytes, so it must have no padding.
struct LayoutComponent {
  ByteRange extent;
  Striping striping;
};

/// The components in ascending order. There are none if the file is not known to be striped.
using FileLayout = std::vector<LayoutComponent>;

/// Returns one striping that suits all of these offsets. No stripe crosses a multiple of its unit, and units that are
/// `factor` apart are on the same OSTs in the component that has most of the range. Without stripes, the unit is zero.
Striping striping_within(const FileLayout& layout, ByteRange offsets);

}  // namespace starling::io
