#include "wrappers/options.hpp"

#include <algorithm>
#include <array>
#include <span>
#include <utility>

#include "base/error.hpp"

namespace starling::wrappers {
namespace {

// In these lists, a name that ends with "=" stands for the option with any value.

constexpr auto stop_before_linking = std::to_array<std::string_view>({"-c", "-E", "-S", "-M", "-MM", "-fsyntax-only"});

/// The word after one of these is neither an input nor an option of the compiler's: think of `-Xlinker -E`.
constexpr auto take_a_value = std::to_array<std::string_view>({"-o",
                                                               "-x",
                                                               "-D",
                                                               "-U",
                                                               "-I",
                                                               "-L",
                                                               "-B",
                                                               "-J",
                                                               "-MF",
                                                               "-MT",
                                                               "-MQ",
                                                               "-include",
                                                               "-isystem",
                                                               "-iquote",
                                                               "-idirafter",
                                                               "-isysroot",
                                                               "-module-dir",
                                                               "-target",
                                                               "-Xassembler",
                                                               "-Xclang",
                                                               "-Xflang",
                                                               "-Xlinker",
                                                               "-Xpreprocessor"});

/// MPICH prints the whole command for -compile_info too, and scripts take link flags from it.
constexpr auto show_the_command =
    std::to_array<std::string_view>({"-show", "-showme", "-compile_info", "-compile-info", "-link_info", "-link-info"});

/// These choose among builds of another MPI's library. Starling has one, which is thread-safe and has the standard ABI.
constexpr auto change_nothing =
    std::to_array<std::string_view>({"-mt_mpi", "-link_mpi=", "-no_ilp64", "-nostrip", "-mpi-abi", "-mpi_abi"});

constexpr auto link_statically =
    std::to_array<std::string_view>({"-static", "--static", "-static-pie", "--static-pie"});
constexpr auto link_mpi_statically = std::to_array<std::string_view>({"-static_mpi", "-static-mpi"});

struct Refusal {
  std::string_view option;
  std::string_view advice;
};

constexpr std::string_view use_profile = "Leave it out, and run the program with mpiexec --profile";
constexpr auto refusals = std::to_array<Refusal>({
    {"-check_mpi", "Leave it out, and run the program with mpiexec --check"},
    {"-config=", "Name the compiler with STARLING_CC, STARLING_CXX or STARLING_FC, and give its flags as arguments"},
    {"-dynamic_log", use_profile},
    {"-ilp64", "MPI's INTEGER arguments have 4 bytes, so declare them with MPI_INTEGER_KIND and use mpi_f08"},
    {"-mpe=", use_profile},
    {"-profile=", "Link the profiler's library with -l, or run the program with mpiexec --profile"},
    {"-show_env", "Use -show"},
    {"-t=", use_profile},
    {"-trace", use_profile},
    {"-trace-imbalance", use_profile},
});

bool is_option(std::string_view option, std::string_view word) {
  return option.ends_with('=') ? word.starts_with(option) : word == option;
}

/// Empty if the word is none of the options.
std::string_view find_option(std::span<const std::string_view> options, std::string_view word) {
  const auto found = std::ranges::find_if(options, [&](std::string_view option) { return is_option(option, word); });
  return found == options.end() ? std::string_view() : *found;
}

bool is_among(std::span<const std::string_view> options, std::string_view word) {
  return !find_option(options, word).empty();
}

bool is_input(std::string_view word) {
  return !word.starts_with('-') || word == "-" || word.starts_with("-l") || word.starts_with("-Wl,") ||
         word == "-Xlinker";
}

/// Returns false unless the word is a question, which may have one dash or two.
bool take_question(std::string_view word, Options& options) {
  if (word == "-help") word = "-showme:help";  // --help is the compiler's.
  if (word.starts_with("--")) word.remove_prefix(1);
  if (word == "-show-compile-info") word = "-showme:compile";
  if (word == "-show-link-info") word = "-showme:link";

  if (word.starts_with("-showme:")) {
    options.topic = word.substr(word.find(':') + 1);
  } else if (is_among(show_the_command, word)) {
    options.show = true;
  } else {
    return false;
  }
  return true;
}

void refuse_if_unsupported(std::string_view word) {
  for (const auto& [option, advice] : refusals) {
    if (is_option(option, word)) fail(ErrorClass::arg, "{} is not supported. {}", word, advice);
  }
}

[[noreturn]] void refuse_static(std::string_view option) {
  fail(ErrorClass::arg,
       "cannot link with {}, because Starling is a shared library only. Leave it out: the program records where the "
       "library is. To link other libraries statically, put them between -Wl,-Bstatic and -Wl,-Bdynamic",
       option);
}

}  // namespace

Options parse_options(const CommandWords& arguments, const Language& language) {
  Options options;
  bool is_value = false;
  bool has_input = false;
  bool without_libraries = false;
  std::string_view static_option;
  for (const std::string& word : arguments) {
    if (std::exchange(is_value, false)) {
      options.passed_on.push_back(word);
    } else if (take_question(word, options) || is_among(change_nothing, word)) {
      continue;
    } else if (const std::string_view option = find_option(language.compiler_options, word); !option.empty()) {
      options.compiler_option = option;
      options.compiler = word.substr(option.size());
    } else if (word == "-echo") {
      options.echo = true;
    } else if (word == "-norpath") {
      options.rpath = false;
    } else if (word == "-nativelinking") {
      without_libraries = true;
    } else if (is_among(link_mpi_statically, word)) {
      static_option = word;
    } else {
      refuse_if_unsupported(word);
      options.passed_on.push_back(word);
      is_value = is_among(take_a_value, word);
      has_input |= is_input(word);
      without_libraries |= is_among(stop_before_linking, word);
      if (is_among(link_statically, word)) static_option = word;
    }
  }
  // Link flags count as inputs, so they would make `mpicc -v` link a program with no main.
  options.links = !without_libraries && (has_input || options.show);
  if (!static_option.empty() && (options.links || options.topic == "link")) refuse_static(static_option);
  return options;
}

}  // namespace starling::wrappers
