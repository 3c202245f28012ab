#include "wrappers/command.hpp"

#include <gtest/gtest.h>

#include "base/error.hpp"

namespace starling::wrappers {
namespace {

const std::string link_flags =
    "-L/p/lib -Xlinker -rpath -Xlinker /p/lib -Wl,--push-state,--no-as-needed -lmpi_abi -Wl,--pop-state";

const std::string linking_cc = "cc -I/p/include -L/p/lib/starling/link ";

std::string outcome(const CommandWords& arguments, const Language& language = c_language(),
                    const std::string& prefix = "/p") {
  const Options options = parse_options(arguments, language);
  const CompilerCommand command = make_command(find_toolchain(language, options, "cc", Family::other), prefix, options);
  return (command.only_show ? "show " : "run ") + quoted(command.words);
}

std::string refusal(const CommandWords& arguments) {
  try {
    return outcome(arguments);
  } catch (const base::Error& error) {
    return error.what();
  }
}

TEST(CompilerCommand, LinksAfterTheUsersInputs) {
  EXPECT_EQ(outcome({"-O2", "a.c", "-lm"}), "run " + linking_cc + "-O2 a.c -lm " + link_flags);
  EXPECT_EQ(outcome({"-x", "c", "-"}), "run " + linking_cc + "-x c - " + link_flags);
  EXPECT_EQ(outcome({"-lmain"}), "run " + linking_cc + "-lmain " + link_flags);
  EXPECT_EQ(outcome({"a.o", "-Xlinker", "-E"}), "run " + linking_cc + "a.o -Xlinker -E " + link_flags);
}

TEST(CompilerCommand, DoesNotLinkWhenTheCompilerWouldNot) {
  for (const std::string option : {"-c", "-E", "-S", "-M", "-MM", "-fsyntax-only"}) {
    EXPECT_EQ(outcome({option, "a.c"}), "run cc -I/p/include " + option + " a.c");
  }
  EXPECT_EQ(outcome({}), "run cc -I/p/include");
  EXPECT_EQ(outcome({"-v", "-I", "headers"}), "run cc -I/p/include -v -I headers");
}

TEST(CompilerCommand, AnswersQuestions) {
  EXPECT_EQ(outcome({"-show"}), "show " + linking_cc + link_flags);
  EXPECT_EQ(outcome({"-c", "--showme", "a.c"}), "show cc -I/p/include -c a.c");
  EXPECT_EQ(outcome({"-showme:compile"}), "show -I/p/include");
  EXPECT_EQ(outcome({"--showme:link"}), "show " + link_flags);
  EXPECT_EQ(outcome({"--showme:incdirs"}), "show /p/include");
  EXPECT_EQ(outcome({"--showme:libdirs"}), "show /p/lib");
  EXPECT_EQ(outcome({"--showme:libs"}), "show mpi_abi");
  EXPECT_EQ(outcome({"--showme:version"}), "show Starling " + std::string(base::version()));
  EXPECT_THROW(outcome({"--showme:colour"}), base::Error);
}

TEST(CompilerCommand, AnswersMpichsQuestions) {
  for (const std::string option : {"-compile_info", "-compile-info", "-link_info", "-link-info"}) {
    EXPECT_EQ(outcome({option}), outcome({"-show"}));
  }
  EXPECT_EQ(outcome({"-show-compile-info"}), "show -I/p/include");
  EXPECT_EQ(outcome({"-show-link-info"}), "show " + link_flags);
}

TEST(CompilerCommand, RunsTheCompilerThatAnOptionNames) {
  EXPECT_EQ(outcome({"-cc=first", "-c", "-cc=ccache clang", "a.c"}), "run ccache clang -I/p/include -c a.c");
  EXPECT_EQ(outcome({"-cxx=clang++", "--showme:command"}, cxx_language()), "show clang++");
  for (const std::string option : {"-fc=", "-f90=", "-f77="}) {
    EXPECT_EQ(outcome({option + "ifx", "-c"}, fortran_language()), "run ifx -I/p/include -c");
  }
  EXPECT_EQ(outcome({"-c", "-o", "-cc=name"}), "run cc -I/p/include -c -o -cc=name");
}

TEST(CompilerCommand, GivesEachFortranCompilerFlagsThatItHas) {
  const auto shown = [](const std::string& compiler, const std::string& topic, const std::string& prefix = "/p") {
    return outcome({"-fc=" + compiler, "--showme:" + topic}, fortran_language(), prefix);
  };
  EXPECT_EQ(shown("/flang/gfortran-12", "compile"),
            "show -I/p/include -fallow-argument-mismatch -frecord-gcc-switches");
  EXPECT_EQ(shown("/gfortran/flang-new", "compile"), "show -I/p/include");
  EXPECT_TRUE(shown("flang", "link").starts_with("show -L/p/lib -Wl,-rpath,/p/lib -Wl,"));
  EXPECT_TRUE(shown("flang", "link", "/a,b").starts_with("show -L/a,b/lib -rpath /a,b/lib -Wl,"));
}

TEST(CompilerCommand, TakesOtherWrappersOptions) {
  for (const std::string option : {"-mt_mpi", "-link_mpi=opt_mt", "-no_ilp64", "-nostrip", "-mpi-abi", "-echo"}) {
    EXPECT_EQ(outcome({option, "a.c"}), outcome({"a.c"}));
  }
  EXPECT_EQ(outcome({"-nativelinking", "a.c"}), "run cc -I/p/include a.c");
  EXPECT_EQ(outcome({"-norpath", "--showme:link"}),
            "show -L/p/lib -Wl,--push-state,--no-as-needed -lmpi_abi -Wl,--pop-state");
  for (const std::string option : {"-check_mpi", "-config=gcc", "-ilp64", "-profile=vt", "-trace", "-t=log"}) {
    EXPECT_TRUE(refusal({option, "-c", "a.c"}).starts_with(option + " is not supported. ")) << option;
  }
  EXPECT_EQ(outcome({"-c", "--config=a", "--trace", "--help"}), "run cc -I/p/include -c --config=a --trace --help");
}

TEST(CompilerCommand, RefusesStaticLinkingOnlyWhenItLinks) {
  for (const std::string option : {"-static", "--static", "-static-pie", "-static_mpi", "-static-mpi"}) {
    for (const std::string other : {"a.c", "-show", "--showme:link"}) {
      EXPECT_TRUE(refusal({option, other}).starts_with("cannot link with " + option + ", ")) << option << other;
    }
  }
  EXPECT_EQ(outcome({"-static", "-static_mpi", "-c", "a.c"}), "run cc -I/p/include -static -c a.c");
  EXPECT_EQ(outcome({"-static-libgcc", "a.c"}), "run " + linking_cc + "-static-libgcc a.c " + link_flags);
}

TEST(CompilerCommand, QuotesForAShell) {
  EXPECT_EQ(quoted({"-I/a b", "", "-DX=\"$y\"", "`\\", "it's"}), R"(-I"/a b" "" "-DX=\"\$y\"" "\`\\" "it's")");
}

}  // namespace
}  // namespace starling::wrappers
