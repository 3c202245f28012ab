// Nonblocking independent reads and writes. A long one is checked and placed by the call that starts it, and is then
// left to the I/O thread (worker.hpp).
//
// A rank's accesses to one open file take effect in the order in which they were started. So a short nonblocking access
// queues behind a long one, and every other kind of access waits for the queue to empty.
#pragma once

#include "io/access.hpp"

namespace starling::io {

Ref<request::Request> start_access(File& file, Direction direction, StartPosition start, const Buffer& buffer);

}  // namespace starling::io
