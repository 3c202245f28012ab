// Stdio pipes: the pipes or pseudo-terminals that a rank writes to in place of mpiexec's own output streams.
#pragma once

#include <cstddef>
#include <vector>

#include "base/descriptor.hpp"

namespace starling::launcher {

/// The properties of one of mpiexec's output streams that a program writing to it can observe.
struct Destination {
  bool terminal = false;
  int rows = 0;
  int columns = 0;
};

inline constexpr std::size_t max_destinations = 2;

/// Returns standard output and standard error, or only the first if they are the same file. In that case one pipe
/// carries both of a rank's streams, which keeps them in order.
std::vector<Destination> output_destinations();

struct StdioPipe {
  base::Descriptor reading;
  base::Descriptor writing;
};

StdioPipe make_pipe();
void make_nonblocking(int descriptor);
base::Descriptor duplicate(int descriptor);

/// Makes a pipe, or a pseudo-terminal if the destination is a terminal, so that a rank buffers its output as it would
/// without mpiexec. The reading end does not block.
StdioPipe make_output_pipe(const Destination& destination);

}  // namespace starling::launcher
