#include "job/output.hpp"

#include <pthread.h>
#include <stdio_ext.h>

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <ctime>
#include <new>

#include "job/environment.hpp"
#include "job/protocol.hpp"

/// GNU Fortran's FLUSH, where a null unit means all of them. Its address is null in a program without Fortran.
extern "C" [[gnu::weak, gnu::visibility("default")]] void flush_fortran_unit(std::int32_t* unit) __asm__(
    "_gfortran_flush_i4");

/// The two calls that LLVM flang makes for a FLUSH statement. It has none for all units.
extern "C" [[gnu::weak, gnu::visibility("default")]] void* begin_flang_flush(int unit, const char* file,
                                                                             int line) __asm__("_FortranAioBeginFlush");
extern "C" [[gnu::weak, gnu::visibility("default")]] int end_flang_statement(void* statement) __asm__(
    "_FortranAioEndIoStatement");

namespace starling::job {
namespace {

/// This is the size in bytes that glibc uses for a terminal. In the last so many bytes of a long write, each line costs
/// a system call.
constexpr std::size_t line_buffer_size = 1024;

/// glibc forgets the buffer at exit, so this pointer keeps it reachable for leak checkers.
[[gnu::used]] char* line_buffer = nullptr;

/// How long to wait for the file system to take Fortran's buffers.
constexpr std::time_t fortran_flush_seconds = 3;

constexpr int flang_error_unit = 0;
constexpr int flang_output_unit = 6;

bool started_by_launcher() {
  const auto is_set = [](const char* name) { return !text_in(name).empty(); };
  return is_set(launcher_variable) || std::ranges::any_of(foreign_launcher_variables, is_set);
}

[[gnu::constructor]] void buffer_by_lines() {
  // A program that loads MPI with dlopen may have chosen its buffering already. An unbuffered stream has a buffer of
  // one byte.
  if (!started_by_launcher() || ::__flbf(stdout) != 0 || ::__fbufsize(stdout) == 1) return;
  // Without a new buffer, glibc would not flush the next lines of a stream that has been written to. The buffer is on
  // the heap because the stream outlives this library if the library is unloaded.
  line_buffer = new (std::nothrow) char[line_buffer_size];
  std::setvbuf(stdout, line_buffer, _IOLBF, line_buffer_size);
}

void* flush_fortran_units(void* /*nothing*/) {
  if (flush_fortran_unit) flush_fortran_unit(nullptr);
  if (begin_flang_flush && end_flang_statement) {
    for (const int unit : {flang_error_unit, flang_output_unit})
      end_flang_statement(begin_flang_flush(unit, nullptr, 0));
  }
  return nullptr;
}

/// Fortran locks a unit during an I/O statement, which may be the statement that has called MPI, or a READ in another
/// thread. The flush may therefore never return, so it runs in a thread of its own.
void flush_fortran() {
  if (!flush_fortran_unit && !begin_flang_flush) return;
  pthread_t thread{};
  if (::pthread_create(&thread, nullptr, flush_fortran_units, nullptr) != 0) return;
  timespec deadline{};
  ::clock_gettime(CLOCK_REALTIME, &deadline);
  deadline.tv_sec += fortran_flush_seconds;
  ::pthread_timedjoin_np(thread, nullptr, &deadline);
}

}  // namespace

void flush_output() {
  std::fflush(stdout);
  std::fflush(stderr);
  flush_fortran();
}

}  // namespace starling::job
