#include "bindings/library.hpp"

#include <dlfcn.h>
#include <link.h>

#include <ctime>

#include "base/text.hpp"
#include "bindings/abi.hpp"
#include "check/finalization.hpp"
#include "io/worker.hpp"
#include "job/launcher.hpp"
#include "spawn/spawn.hpp"
#include "tool/call.hpp"
#include "tool/profile.hpp"
#include "tool/startup.hpp"

namespace starling::bindings {
namespace {

double seconds_in(timespec time) { return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) * 1e-9; }

/// An error message if the process has loaded another MPI C library, whose symbols would clash with this one's.
/// Otherwise it is empty.
[[gnu::hot]] std::string second_mpi_message() {
  struct LibrarySearch {
    Dl_info own;
    const char* other;
  } search{};
  static constexpr char own_anchor = 0;
  ::dladdr(&own_anchor, &search.own);
  const auto look = [](dl_phdr_info* object, std::size_t /*size*/, void* data) {
    LibrarySearch& state = *static_cast<LibrarySearch*>(data);
    const std::string_view path = object->dlpi_name;
    const std::string_view file = path.substr(path.rfind('/') + 1);
    const bool mpi =
        file.starts_with("libmpi.so") || file.starts_with("libmpich.so") || file.starts_with("libmpi_abi.so");
    // In the Python wheel this name is an empty library, which depends on the libmpi.so.12 beside it.
    const std::string_view own = state.own.dli_fname;
    const bool alias = path.ends_with("/starling/mpich/libmpich.so.12") && own.ends_with("/libmpi.so.12");
    if (mpi && path != own && !alias) state.other = object->dlpi_name;
    return 0;
  };
  ::dl_iterate_phdr(look, &search);
  if (!search.other) return {};
  return base::format("this process has loaded two MPI libraries, {} and {}. Its parts must all be built for one ABI",
                      search.own.dli_fname, search.other);
}

}  // namespace

[[gnu::hot]] void prepare_to_start() {
  if (const std::string problem = second_mpi_message(); !problem.empty()) {
    throw base::Error(ErrorClass::other, problem);
  }
  tool::validate_settings();
  tool::configure_instrumentation();
}

[[gnu::hot]] void finalize() {
  if (const std::string problem = second_mpi_message(); !problem.empty()) job::print_reason(problem);
  check::before_finalization(nullptr);
  tool::profile::stop_world();
  tool::profile::write(*comm::begin_finalize());
  io::finish_background_jobs();
  comm::end_finalize();
}

[[gnu::hot]] comm::ThreadLevel initialize(comm::ThreadLevel required) {
  prepare_to_start();
  const comm::ThreadLevel provided = comm::initialize(required);
  tool::print_banner(library_version);
  spawn::connect_to_parent();
  tool::profile::start_world();
  return provided;
}

int control_profile(int level) {
  tool::profile::control(level);
  return Abi::success;
}

std::string library_version() {
  return base::format("Starling {} (MPI {}.{}, {})", base::version(), Abi::mpi_version, Abi::mpi_subversion, Abi::name);
}

double seconds_now() {
  timespec now{};
  ::clock_gettime(CLOCK_MONOTONIC, &now);
  return seconds_in(now);
}

double seconds_per_tick() {
  timespec tick{};
  ::clock_getres(CLOCK_MONOTONIC, &tick);
  return seconds_in(tick);
}

}  // namespace starling::bindings
