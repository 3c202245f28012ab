// Reports the stack of a rank that crashes, and then lets the signal take its course.
//
// The handler only starts starling-stack and passes on what that prints, within a time limit. It allocates nothing,
// takes no lock and never follows the stack, so it works whatever the program has damaged.
//
// A signal that already has a handler, or is ignored, is left alone: Java, Julia and Go fault on purpose, and
// sanitizers report for themselves. The exception is gfortran's handler, which runs after this one, and cannot report a
// stack overflow. A handler that is installed later may call this one, which then ends the process as the default
// action would.
#pragma once

namespace starling::job {

/// Call it once, after the process has joined its job. A stack overflow can be reported only in the calling thread.
void report_crashes();

}  // namespace starling::job
