#include "wrappers/command.hpp"

#include <initializer_list>
#include <string_view>

#include "base/error.hpp"

namespace starling::wrappers {
namespace {

CommandWords joined(std::initializer_list<CommandWords> parts) {
  CommandWords words;
  for (const CommandWords& part : parts) words.insert(words.end(), part.begin(), part.end());
  return words;
}

/// -Wl splits a folder's name at its commas, but flang 19 has no -Xlinker.
CommandWords rpath_flags(const std::string& folder, Family family) {
  if (family != Family::flang) return {"-Xlinker", "-rpath", "-Xlinker", folder};
  // Only flang's own driver takes the second form, so flags that a build system passes to another have the first.
  return folder.find(',') == folder.npos ? CommandWords{"-Wl,-rpath," + folder} : CommandWords{"-rpath", folder};
}

/// --no-as-needed is used because a linker whose default is --as-needed would drop a library that comes before the
/// objects, as in `cc $(mpicc --showme:link) main.c`.
CommandWords library_flags(const CommandWords& libraries) {
  CommandWords flags{"-Wl,--push-state,--no-as-needed"};
  for (const std::string& library : libraries) flags.push_back("-l" + library);
  flags.emplace_back("-Wl,--pop-state");
  return flags;
}

/// CMake's FindMPI understands only double quotes, and only after the option's name: -I"/a b".
std::string quoted_word(std::string_view word) {
  constexpr std::string_view plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789%+,-./:=@_";
  if (!word.empty() && word.find_first_not_of(plain) == std::string_view::npos) return std::string(word);
  const std::size_t name_size = word.starts_with("-I") || word.starts_with("-L") ? 2 : 0;
  std::string text = base::format("{}\"", word.substr(0, name_size));
  for (const char letter : word.substr(name_size)) {
    if (letter == '"' || letter == '$' || letter == '`' || letter == '\\') text += '\\';
    text += letter;
  }
  return text + '"';
}

}  // namespace

CompilerCommand make_command(const Toolchain& toolchain, const std::string& prefix, const Options& options) {
  const std::string headers = prefix + "/include";
  const std::string libraries = prefix + "/lib";
  const CommandWords compiling = joined({{"-I" + headers}, toolchain.compile_flags});
  const CommandWords linking = joined({{"-L" + libraries},
                                       options.rpath ? rpath_flags(libraries, toolchain.family) : CommandWords{},
                                       toolchain.link_flags,
                                       library_flags(toolchain.libraries),
                                       toolchain.last_link_flags});

  if (!options.topic) {
    if (!options.links) return {joined({toolchain.compiler, compiling, options.passed_on}), options.show};
    // In this folder, -lmpi and the like lead to Starling. It comes before the user's folders, one of which may be
    // another MPI's.
    const CommandWords aliases{"-L" + libraries + "/starling/link"};
    return {joined({toolchain.compiler, compiling, aliases, options.passed_on, linking}), options.show};
  }
  const std::string& topic = *options.topic;
  if (topic == "command") return {toolchain.compiler, true};
  if (topic == "compile") return {compiling, true};
  if (topic == "link") return {linking, true};
  if (topic == "incdirs") return {{headers}, true};
  if (topic == "libdirs") return {{libraries}, true};
  if (topic == "libs") return {toolchain.libraries, true};
  if (topic == "version") return {{"Starling", std::string(base::version())}, true};
  fail(ErrorClass::arg,
       "--showme:{} is unknown. Ask for command, compile, link, incdirs, libdirs, libs, version or help", topic);
}

std::string quoted(const CommandWords& words) {
  std::string line;
  for (const std::string& word : words) line += base::format("{}{}", line.empty() ? "" : " ", quoted_word(word));
  return line;
}

}  // namespace starling::wrappers
