// What a buffer has for its device if the driver failed while Starling was looking for that.
//
// Everything that is asked of such a device fails with the same error. So the operation takes the same course as after
// any other failure of the driver, and the other ranks are not left waiting for it.
#pragma once

#include "gpu/device.hpp"

namespace starling::gpu {

/// There is one for each distinct error, which is never destroyed.
Device& failed_device(Vendor vendor, const Error& error);

}  // namespace starling::gpu
