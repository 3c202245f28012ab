#include "wrappers/toolchain.hpp"

#include <unistd.h>

#include <string_view>
#include <utility>

#include "job/command_settings.hpp"
#include "job/environment.hpp"

namespace starling::wrappers {
namespace {

/// The text is a program's path, or else a command such as "ccache gcc -m64".
CommandWords command_in(const std::string& text) {
  return ::access(text.c_str(), X_OK) == 0 ? CommandWords{text} : job::words_of(text);
}

Toolchain with_compiler(const Language& language, const Options& options, const std::string& default_compiler) {
  if (CommandWords words = command_in(options.compiler); !words.empty()) {
    return {std::move(words), std::string(options.compiler_option)};
  }
  if (CommandWords words = command_in(language.compiler_setting->read()); !words.empty()) {
    return {std::move(words), language.compiler_setting->name};
  }
  for (const char* name : language.compiler_variables) {
    if (CommandWords words = command_in(std::string(job::text_in(name))); !words.empty())
      return {std::move(words), name};
  }
  return {{default_compiler}};
}

Family family_of(const CommandWords& compiler, const std::string& default_compiler, Family default_family) {
  for (const std::string_view word : compiler) {
    const std::string_view name = word.substr(word.rfind('/') + 1);
    if (word == default_compiler) return default_family;
    if (name.find("gfortran") != name.npos) return Family::gfortran;
    if (name.find("flang") != name.npos) return Family::flang;
  }
  return Family::other;
}

void append_variables(CommandWords& flags, const std::vector<const char*>& names) {
  for (const char* name : names) {
    for (std::string& word : job::words_of(job::text_in(name))) flags.push_back(std::move(word));
  }
}

}  // namespace

Toolchain find_toolchain(const Language& language, const Options& options, const std::string& default_compiler,
                         Family default_family) {
  Toolchain toolchain = with_compiler(language, options, default_compiler);
  toolchain.family = family_of(toolchain.compiler, default_compiler, default_family);
  // Without an interface, GNU Fortran refuses a file that passes buffers of two types to one procedure.
  // The library reads the recorded switches (bindings/fortran/kind_flags.hpp).
  if (toolchain.family == Family::gfortran) {
    toolchain.compile_flags = {"-fallow-argument-mismatch", "-frecord-gcc-switches"};
  }
  append_variables(toolchain.compile_flags, language.flag_variables);
  append_variables(toolchain.link_flags, {"OMPI_LDFLAGS", "I_MPI_LDFLAGS"});
  toolchain.libraries = language.libraries;
  append_variables(toolchain.last_link_flags, {"OMPI_LIBS"});
  return toolchain;
}

}  // namespace starling::wrappers
