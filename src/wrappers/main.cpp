// mpicc, mpicxx and mpifort: the compiler, with the flags for the Starling that the wrapper itself is part of.
//
// The build defines LANGUAGE as the function that describes the language, COMPILER as the default compiler, and FAMILY
// as that compiler's family.
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>

#include "base/error.hpp"
#include "job/installation.hpp"
#include "job/stray_variables.hpp"
#include "wrappers/command.hpp"
#include "wrappers/fortran_kinds.hpp"

namespace starling::wrappers {
namespace {

void warn_of_misspelt(const base::AnySetting* setting) {
  for (const job::StrayVariable& stray : job::stray_variables()) {
    if (stray.meant != setting) continue;
    std::fprintf(stderr, "%s: %s\n", program_invocation_short_name, stray.warning().c_str());
  }
}

std::string usage(const Language& language) {
  return base::format(R"(usage: {} [OPTION...] FILE...
Runs the compiler with the flags for Starling. Options that mpicc(1) does not list are the compiler's.
  -show             print the command instead of running it
  --showme:TOPIC    print one part: command, compile, link, incdirs, libdirs, libs or version
  {:<18}run another compiler, as {} does)",
                      program_invocation_short_name, base::format("{}COMPILER", language.compiler_options.front()),
                      language.compiler_setting->name);
}

int print(const std::string& text) {
  std::puts(text.c_str());
  return base::checked(std::fflush(stdout), "write to standard output");
}

/// Returns only if the command cannot be run, with the exit code that a shell would give.
int execute(CommandWords& words, const Language& language, const std::string& named_by) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  ::execvp(words.front().c_str(), pointers.data());
  const int error = errno;
  const std::string advice = named_by.empty() || named_by == language.compiler_setting->name
                                 ? base::format("Set {} to name another compiler", language.compiler_setting->name)
                                 : base::format("It is named by {}", named_by);
  std::fprintf(stderr, "%s: cannot run %s: %s. %s\n", program_invocation_short_name, words.front().c_str(),
               std::strerror(error), advice.c_str());
  return error == ENOENT ? 127 : 126;
}

int run(const CommandWords& arguments) {
  const Language language = LANGUAGE();
  warn_of_misspelt(language.compiler_setting);
  const Options options = parse_options(arguments, language);
  if (options.topic == "help") return print(usage(language));

  const Toolchain toolchain = find_toolchain(language, options, COMPILER, Family::FAMILY);
  const std::string prefix = job::prefix();
  CompilerCommand command = make_command(toolchain, prefix, options);
  if (command.only_show) return print(quoted(command.words));

  // A script may set OMPI_CC=$CC when CC is already mpicc.
  if (!toolchain.named_by.empty() && command.words.front() == program_invocation_name) {
    fail(ErrorClass::arg, "{} names this wrapper, which would run itself without end", toolchain.named_by);
  }
  if (language.has_kinds) allow_for_kind_flags(command.words, toolchain.family, options.links, prefix);
  if (options.echo) std::fprintf(stderr, "%s\n", quoted(command.words).c_str());
  return execute(command.words, language, toolchain.named_by);
}

}  // namespace
}  // namespace starling::wrappers

int main(int argc, char** argv) {
  try {
    return starling::wrappers::run({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s: %s\n", program_invocation_short_name, error.what());
    return 1;
  }
}
