#include "inspector/symbols.hpp"

#include <dwarf.h>

#include <map>
#include <optional>
#include <ranges>

#include "base/function_name.hpp"

namespace starling::inspector {
namespace {

using base::CodeOwner;
using base::Frame;

struct LoadedObject {
  explicit LoadedObject(Dwfl_Module* object)
      : path(::dwfl_module_info(object, nullptr, &start, nullptr, nullptr, nullptr, nullptr, nullptr)) {}

  Dwarf_Addr start = 0;
  const char* path;
};

template <typename Visit>
void for_each_symbol(Dwfl_Module* object, Visit visit) {
  const int count = ::dwfl_module_getsymtab(object);
  for (int index = 1; index < count; ++index) {
    GElf_Sym symbol{};
    GElf_Addr address = 0;
    const char* name = ::dwfl_module_getsym_info(object, index, &symbol, &address, nullptr, nullptr, nullptr);
    if (name && symbol.st_shndx != SHN_UNDEF) visit(std::string_view(name), address, symbol.st_size);
  }
}

/// Of a function's names, the shortest is the one that programs use, as with `free` and `__libc_free`.
std::string symbol_at(Dwfl_Module* object, Dwarf_Addr address) {
  std::string shortest;
  for_each_symbol(object, [&](std::string_view symbol, Dwarf_Addr start, std::uint64_t size) {
    if (address - start >= size) return;
    std::string name = base::function_name(symbol);
    if (shortest.empty() || name.size() < shortest.size()) shortest = std::move(name);
  });
  return shortest;
}

/// Adds the function that holds the address, and then the calls that are inlined there. dwarf_getscopes would do, but
/// it misses the functions in a namespace, a module or another function.
bool find_calls(Dwarf_Die& parent, Dwarf_Addr address, std::vector<Dwarf_Die>& calls) {
  Dwarf_Die child{};
  for (int end = ::dwarf_child(&parent, &child); end == 0; end = ::dwarf_siblingof(&child, &child)) {
    const int tag = ::dwarf_tag(&child);
    const bool holds =
        (tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine) && ::dwarf_haspc(&child, address) > 0;
    if (holds) calls.push_back(child);
    if (find_calls(child, address, calls) || holds) return true;
  }
  return false;
}

std::string name_of(Dwarf_Die& call) {
  Dwarf_Attribute attribute{};
  for (const unsigned kind : {DW_AT_linkage_name, DW_AT_MIPS_linkage_name, DW_AT_name}) {
    if (const char* name = ::dwarf_formstring(::dwarf_attr_integrate(&call, kind, &attribute))) {
      return base::function_name(name);
    }
  }
  return {};
}

/// The file and line at which a call was inlined.
Frame caller_of(Dwarf_Die& unit, Dwarf_Die& call) {
  Dwarf_Attribute attribute{};
  Dwarf_Word file = 0;
  Dwarf_Word line = 0;
  Dwarf_Files* files = nullptr;
  if (::dwarf_formudata(::dwarf_attr(&call, DW_AT_call_file, &attribute), &file) != 0 ||
      ::dwarf_formudata(::dwarf_attr(&call, DW_AT_call_line, &attribute), &line) != 0 ||
      ::dwarf_getsrcfiles(&unit, &files, nullptr) != 0) {
    return {};
  }
  const char* name = ::dwarf_filesrc(files, file, nullptr, nullptr);
  return name ? Frame{.file = name, .line = static_cast<int>(line)} : Frame{};
}

std::vector<Frame> frames_in_unit(Dwarf_Die& unit, Dwarf_Addr address) {
  Frame next;
  Dwarf_Line* line = ::dwarf_getsrc_die(&unit, address);
  if (const char* file = ::dwarf_linesrc(line, nullptr, nullptr)) {
    next.file = file;
    ::dwarf_lineno(line, &next.line);
  }
  std::vector<Dwarf_Die> calls;
  if (!find_calls(unit, address, calls)) return {next};
  std::vector<Frame> frames;
  for (Dwarf_Die& call : calls | std::views::reverse) {
    next.function = name_of(call);
    frames.push_back(std::exchange(next, caller_of(unit, call)));
  }
  return frames;
}

/// This tries every unit, because libdw's own search needs .debug_aranges, which Clang does not write.
std::vector<Frame> frames_in_source(Dwfl_Module* object, Dwarf_Addr address) {
  Dwarf_Addr bias = 0;
  for (Dwarf_Die* unit = nullptr; (unit = ::dwfl_module_nextcu(object, unit, &bias)) != nullptr;) {
    if (::dwarf_haspc(unit, address - bias) > 0) return frames_in_unit(*unit, address - bias);
  }
  return {Frame{}};
}

}  // namespace

CodeOwner owner_of(Dwfl_Module* object) {
  return object ? base::owner_of_object(LoadedObject(object).path) : CodeOwner::program;
}

const std::vector<Frame>& frames_at(Dwfl_Module* object, Dwarf_Addr address) {
  static const std::vector<Frame> unknown(1);
  static std::map<std::pair<std::string, Dwarf_Addr>, std::vector<Frame>> known;
  if (!object) return unknown;
  const LoadedObject loaded(object);
  std::vector<Frame>& frames = known[{loaded.path, address - loaded.start}];
  if (!frames.empty()) return frames;

  const CodeOwner owner = owner_of(object);
  frames = owner == CodeOwner::program ? frames_in_source(object, address) : unknown;
  if (frames.back().function.empty()) frames.back().function = symbol_at(object, address);
  for (Frame& frame : frames) {
    frame.owner = owner;
    frame.object = loaded.path;
    frame.offset = address - loaded.start;
  }
  return frames;
}

Dwarf_Addr address_of(Dwfl_Module* object, std::string_view symbol) {
  Dwarf_Addr found = 0;
  for_each_symbol(object, [&](std::string_view name, Dwarf_Addr address, std::uint64_t /*size*/) {
    if (name == symbol) found = address;
  });
  return found;
}

}  // namespace starling::inspector
