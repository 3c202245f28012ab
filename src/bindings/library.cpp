#include "bindings/library.hpp"

#include <dlfcn.h>
#include <link.h>

#include <chrono>
#include <ctime>

#include "base/clock.hpp"
#include "base/text.hpp"
#include "bindings/abi.hpp"
#include "check/leftovers.hpp"
#include "job/launcher.hpp"
#include "spawn/spawn.hpp"
#include "tool/call.hpp"
#include "tool/opening.hpp"
#include "tool/profile.hpp"

namespace starling::bindings {
namespace {

/// Empty unless the process has loaded a C library of MPI besides this one. The two would share their procedures'
/// names.
std::string complaint_of_second_mpi() {
  struct Search {
    Dl_info own;
    const char* other;
  } search{};
  static constexpr char landmark = 0;
  ::dladdr(&landmark, &search.own);
  const auto look = [](dl_phdr_info* object, std::size_t /*size*/, void* data) {
    Search& state = *static_cast<Search*>(data);
    const std::string_view path = object->dlpi_name;
    const std::string_view file = path.substr(path.rfind('/') + 1);
    const bool mpi =
        file.starts_with("libmpi.so") || file.starts_with("libmpich.so") || file.starts_with("libmpi_abi.so");
    if (mpi && path != state.own.dli_fname) state.other = object->dlpi_name;
    return 0;
  };
  ::dl_iterate_phdr(look, &search);
  if (!search.other) return {};
  return base::format("this process has loaded two MPI libraries, {} and {}. Its parts must all be built for one ABI",
                      search.own.dli_fname, search.other);
}

}  // namespace

void prepare_to_start() {
  if (const std::string complaint = complaint_of_second_mpi(); !complaint.empty()) {
    throw base::Error(ErrorClass::other, complaint);
  }
  tool::review_settings();
  tool::decide_whether_to_watch();
}

void finalize() {
  if (const std::string complaint = complaint_of_second_mpi(); !complaint.empty()) job::print_reason(complaint);
  check::note_finalization();
  tool::profile::stop();
  comm::finalize(tool::profile::write);
}

comm::ThreadLevel initialize(comm::ThreadLevel required) {
  prepare_to_start();
  const comm::ThreadLevel provided = comm::initialize(required);
  tool::announce(library_version());
  spawn::meet_parent();
  tool::profile::start();
  return provided;
}

int control_profile(int level) {
  tool::profile::control(level);
  return Abi::success;
}

std::string library_version() {
  return base::format("Starling {} (MPI {}.{}, {})", base::version(), Abi::mpi_version, Abi::mpi_subversion, Abi::name);
}

double seconds_now() { return std::chrono::duration<double>(base::Clock::now().time_since_epoch()).count(); }

double seconds_per_tick() {
  timespec tick{};
  ::clock_getres(CLOCK_MONOTONIC, &tick);
  return static_cast<double>(tick.tv_sec) + static_cast<double>(tick.tv_nsec) * 1e-9;
}

}  // namespace starling::bindings
