#include "wrappers/fortran_kinds.hpp"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <filesystem>

namespace starling::wrappers {
namespace {

void note(const std::string& flag, const char* text) {
  std::fprintf(stderr, "%s: with %s, %s\n", program_invocation_short_name, flag.c_str(), text);
}

bool changes_integers(const std::string& word) {
  return word == "-fdefault-integer-8" || word == "-finteger-4-integer-8";
}

bool changes_kinds(const std::string& word) {
  return changes_integers(word) || word.starts_with("-fdefault-real-") || word.starts_with("-freal-4-") ||
         word.starts_with("-freal-8-");
}

bool is_fortran_source(const std::string& word) {
  const std::string extension = std::filesystem::path(word).extension();
  return extension.starts_with(".f") || extension.starts_with(".F");
}

bool is_lto(const std::string& word) { return word.starts_with("-flto"); }

}  // namespace

void allow_for_kind_flags(CommandWords& command, Family family, bool links, const std::string& prefix) {
  // The compiler refuses a call through a module that has a wider argument, but does not name the flag.
  if (const auto flag = std::ranges::find_if(command, changes_integers); flag != command.end()) {
    note(*flag, "MPI's INTEGER and LOGICAL arguments must still have 4 bytes");
  }
  const auto flag = std::ranges::find_if(command, changes_kinds);
  if (flag == command.end()) return;
  const bool compiles = std::ranges::any_of(command, is_fortran_source);
  if (family == Family::flang) {
    // flang does not record its flags, so a unit that includes mpif.h is compiled with them.
    if (links) {
      command.push_back(prefix + "/share/starling/fortran/show_kinds.f90");
    } else if (compiles) {
      note(*flag, "link with that flag too, so that the datatypes are checked");
    }
  } else if (compiles && std::ranges::any_of(command, is_lto)) {
    note(*flag, "-flto is turned off for these sources, since it would hide that flag from the check of datatypes");
    command.emplace_back("-fno-lto");
  }
}

}  // namespace starling::wrappers
