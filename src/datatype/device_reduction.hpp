// The predefined operations in a GPU's kernels. There are none for pairs, or for numbers of more than 8 bytes.
#pragma once

#include "datatype/reduction.hpp"

namespace starling::datatype {

bool has_device_kernel(const Reduction& reduction);

/// Does as `Reduction::combine`, if there is a kernel and the buffers are contiguous, aligned and on one device.
/// Otherwise it returns false.
bool try_combine_on_device(const Reduction& reduction, const Buffer& left, const Buffer& right, const Buffer& result);

}  // namespace starling::datatype
