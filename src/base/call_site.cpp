#include "base/call_site.hpp"

#include <array>
#include <atomic>
#include <cstdint>

#include "base/own_code.hpp"
#include "base/text.hpp"

namespace starling::base {
namespace {

/// Return addresses that are known to be in the program. A hit takes no lock, since every MPI_Comm_dup asks.
constinit std::array<std::atomic<const void*>, 61> recent_callers{};

std::uintptr_t within_call(const void* return_address) { return reinterpret_cast<std::uintptr_t>(return_address) - 1; }

/// The innermost frame outside mpi4py's own modules or, if there is none, the outermost.
const Frame* python_caller() {
  const Frame* caller = nullptr;
  walk_python_frames([&](const Frame& frame) {
    caller = &frame;
    return frame.owner != CodeOwner::program;
  });
  return caller;
}

/// The site of a call that was made by code outside MPI.
CallSite site_at(const char* procedure, std::uintptr_t address, CodeOwner owner) {
  // The interpreter seems to be the caller if mpi4py has made a tail call.
  const bool from_python = owner == CodeOwner::mpi4py || owner == CodeOwner::interpreter;
  const Frame* python = from_python ? python_caller() : nullptr;
  return {procedure, python ? nullptr : reinterpret_cast<const void*>(address + 1), python};
}

}  // namespace

CallSite current_call_site() {
  CallSite site;
  walk_native_frames([&](std::uintptr_t address) {
    const LoadedCode code = code_at(address);
    if (code.procedure) site.procedure = code.procedure;
    if (code.owner != CodeOwner::mpi) site = site_at(site.procedure, address, code.owner);
    return code.owner == CodeOwner::mpi;
  });
  return site;
}

CallSite call_site_of(const char* procedure, const void* return_address) {
  std::atomic<const void*>& recent = recent_callers[within_call(return_address) % recent_callers.size()];
  if (recent.load(std::memory_order_relaxed) == return_address) return {procedure, return_address};
  const CodeOwner owner = code_at(within_call(return_address)).owner;
  if (owner == CodeOwner::program) recent.store(return_address, std::memory_order_relaxed);
  if (owner != CodeOwner::mpi) return site_at(procedure, within_call(return_address), owner);
  CallSite site = current_call_site();
  site.procedure = procedure;
  return site;
}

Frame frame_of(const CallSite& site) {
  if (site.python) return *site.python;
  return site.return_address ? frames_at(within_call(site.return_address)).front() : Frame{};
}

std::string describe(const CallSite& site) {
  const Frame caller = frame_of(site);
  std::string place = location_of(caller);
  if (caller.line <= 0 && !caller.function.empty()) place += (place.empty() ? "" : " in ") + printable(caller.function);
  return place.empty() ? site.procedure : format("{} at {}", site.procedure, place);
}

}  // namespace starling::base
