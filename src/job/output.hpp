// Keeps a rank's output from being lost in a buffer when the rank dies.
//
// A launcher gives its ranks pipes, to which C writes in blocks. So in a process that a launcher has started, loading
// this code makes stdout line-buffered. That happens before main, so a program's own setvbuf overrides it. GNU Fortran
// does not buffer a pipe, and launcher/stdio/buffering.hpp deals with Python.
//
// A pseudo-terminal would do the same for every language, but it puts colours into logs, makes tar and gzip refuse to
// write, carries bulk data slowly, and is not available in every container or for every rank.
#pragma once

namespace starling::job {

/// Writes out what C and LLVM flang hold for stdout and stderr, and what GNU Fortran holds for any unit.
void flush_output();

}  // namespace starling::job
