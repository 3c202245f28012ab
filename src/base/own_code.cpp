#include "base/own_code.hpp"

#include <dlfcn.h>
#include <link.h>
#include <unwind.h>

#include <array>
#include <climits>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <unordered_map>

#include "base/debug_information.hpp"
#include "base/function_name.hpp"
#include "base/python_reader.hpp"
#include "base/singleton.hpp"

namespace starling::base {
namespace {

struct NativeCache {
  std::mutex mutex;
  std::unordered_map<std::uintptr_t, LoadedCode> by_address;
};

struct OwnPython {
  const std::optional<PythonReader> reader = PythonReader::find(
      [](std::uintptr_t address, std::span<std::byte> bytes) {
        std::memcpy(bytes.data(), reinterpret_cast<const void*>(address), bytes.size());
      },
      [](const char* name) { return reinterpret_cast<std::uintptr_t>(::dlsym(RTLD_DEFAULT, name)); });
  /// This needs no GIL. It gives null in a thread that Python does not know.
  void* (*const thread_state)() = reinterpret_cast<void* (*)()>(::dlsym(RTLD_DEFAULT, "PyGILState_GetThisThreadState"));
  const Frame exit = PythonReader::exit_frame();
  std::mutex mutex;
  std::map<PythonReader::Position, Frame> frames;
};

/// All its members are null if no object holds the address.
Dl_info object_at(std::uintptr_t address) {
  Dl_info object{};
  return ::dladdr(reinterpret_cast<const void*>(address), &object) != 0 ? object : Dl_info{};
}

LoadedCode identify(std::uintptr_t address) {
  static const char own_anchor = 0;
  const Dl_info found = object_at(address);
  if (!found.dli_fname) return {};
  if (found.dli_fbase != object_at(reinterpret_cast<std::uintptr_t>(&own_anchor)).dli_fbase) {
    return {owner_of_object(found.dli_fname)};
  }
  // The library exports nothing but entry points, each under two names.
  return {CodeOwner::mpi, found.dli_sname && *found.dli_sname == 'P' ? found.dli_sname + 1 : found.dli_sname};
}

}  // namespace

LoadedCode code_at(std::uintptr_t address) {
  auto& known = singleton<NativeCache>();
  const std::lock_guard lock(known.mutex);
  const auto [place, is_new] = known.by_address.try_emplace(address);
  if (is_new) place->second = identify(address);  // dladdr searches a whole symbol table.
  return place->second;
}

Frame exported_frame_at(std::uintptr_t address) {
  Dl_info object{};
  link_map* map = nullptr;
  if (::dladdr1(reinterpret_cast<const void*>(address), &object, reinterpret_cast<void**>(&map), RTLD_DL_LINKMAP) ==
      0) {
    return {};
  }
  // The dynamic linker has no name for the executable.
  std::array<char, PATH_MAX> path{};
  const bool found = ::realpath(*map->l_name == '\0' ? "/proc/self/exe" : map->l_name, path.data()) != nullptr;
  return {.function = object.dli_sname ? function_name(object.dli_sname) : "",
          .object = found ? path.data() : object.dli_fname,
          .offset = address - reinterpret_cast<std::uintptr_t>(object.dli_fbase)};
}

std::vector<Frame> frames_at(std::uintptr_t address) {
  std::vector<Frame> frames = look_up_debug_information(address);
  if (frames.empty()) frames.emplace_back();
  const Dl_info object = object_at(address);
  if (!object.dli_fname) return frames;
  for (Frame& frame : frames) {
    frame.owner = code_at(address).owner;
    frame.object = object.dli_fname;
    frame.offset = address - reinterpret_cast<std::uintptr_t>(object.dli_fbase);
  }
  if (frames.back().function.empty() && object.dli_sname) frames.back().function = function_name(object.dli_sname);
  return frames;
}

void walk_native_frames(const std::function<bool(std::uintptr_t)>& visit) {
  using Visit = const std::function<bool(std::uintptr_t)>;
  const auto step = [](_Unwind_Context* frame, void* visitor) {
    const std::uintptr_t return_address = ::_Unwind_GetIP(frame);
    const bool go_on = return_address != 0 && (*static_cast<Visit*>(visitor))(return_address - 1);
    return go_on ? _URC_NO_REASON : _URC_END_OF_STACK;
  };
  ::_Unwind_Backtrace(step, const_cast<std::remove_const_t<Visit>*>(&visit));
}

void walk_python_frames(const std::function<bool(const Frame&)>& visit) {
  auto& python = singleton<OwnPython>();
  if (!python.reader || !python.thread_state) return;
  const PythonReader& reader = *python.reader;
  if (reader.finalized()) {
    visit(python.exit);
    return;
  }
  const std::lock_guard lock(python.mutex);
  reader.walk(reinterpret_cast<std::uintptr_t>(python.thread_state()), [&](const PythonReader::Position& position) {
    auto known = python.frames.find(position);
    if (known == python.frames.end()) known = python.frames.emplace(position, reader.frame_at(position)).first;
    return visit(known->second);
  });
}

}  // namespace starling::base
