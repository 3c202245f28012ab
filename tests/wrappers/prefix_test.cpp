// The real wrappers, in a prefix that was installed and then moved to an awkward place.
#include <gtest/gtest.h>

#include "base/text.hpp"
#include "shell.hpp"

namespace starling::test {
namespace {

/// Runs the script where `$prefix` is such a prefix and main.c is an MPI program that prints its job's size.
void expect_output(const std::string& script, const std::string& wanted) {
  const Result result =
      run(base::format("cmake='{}' build='{}' cc='{}' generator='{}'\n", CMAKE, BUILD, COMPILER, GENERATOR) + R"(set -e
    "$cmake" --install "$build" --prefix installed >/dev/null
    prefix="$(pwd -P)/moved, with spaces"; mv installed "$prefix"; PATH="$prefix/bin:$PATH"
    printf '%s\n' '#include <mpi.h>' '#include <stdio.h>' 'int main(void) { int size; MPI_Init(NULL, NULL);' \
      'MPI_Comm_size(MPI_COMM_WORLD, &size); printf("%d\n", size); return MPI_Finalize(); }' >main.c
    )" + script);
  EXPECT_EQ(result.output, wanted);
  EXPECT_EQ(result.exit_code, 0) << result.errors;
}

TEST(Prefix, HasTheBuildFoldersLayout) {
  expect_output(R"sh(for folder in bin include lib; do
                       for file in "$prefix/$folder"/*; do test -e "$build/$folder/${file##*/}"; done
                     done
                     ls "$prefix/bin" | grep -v ^mpif)sh",  // The mpif* wrappers need a Fortran compiler.
                "mpiCC\nmpic++\nmpicc\nmpicxx\nmpiexec\nmpirun\nstarling\n");
}

TEST(Prefix, BuildsAndRunsAProgramThroughALink) {
  expect_output(R"(ln -s "$prefix/bin/mpicc" link; ./link main.c -o main; mpirun -n 2 ./main
                   ldd main | grep -cF "$prefix/lib/libmpi_abi.so.1")",
                "2\n2\n1\n");
}

TEST(Prefix, BuildsInStepsWithNoWarning) {
  expect_output(R"(cp main.c main.cpp
                   { mpicc -E main.c >/dev/null; mpicc -S main.c; mpic++ -c main.cpp; mpicxx main.o; } 2>&1
                   mpicc -v 2>/dev/null; ./a.out)",
                "1\n");
}

TEST(Prefix, ShowsFlagsThatWorkBeforeTheSources) {
  expect_output(R"sh(eval "$(mpicc -Wl,--as-needed -show) main.c"; ./a.out)sh", "1\n");
}

TEST(Prefix, TakesOtherMpisLibrariesForItsOwn) {
  expect_output(R"sh(mkdir other; echo '-lmpi' >flags
    for name in mpi mpich mpi_cxx; do
      echo 'int MPI_Init(void) { __builtin_trap(); }' | "$cc" -xc - -shared -fPIC -o other/lib$name.so
    done
    for flags in -lmpi '-l mpi' -Wl,-lmpi @flags '-Lother -lmpich -lmpi_cxx -lmpi'; do
      LIBRARY_PATH=other mpicc main.c -Wl,--no-as-needed $flags; ./a.out
    done)sh",
                "1\n1\n1\n1\n1\n");
}

TEST(Prefix, UsesTheCompilerThatTheUserNames) {
  expect_output(
      R"(STARLING_CC='echo  first' mpicc -c main.c | cut -c-7
                   ln -s /bin/echo 'my c++'; STARLING_CXX='./my c++' mpicxx -c main.c | cut -c-2
                   STARLING_CC=./absent mpicc main.c 2>&1 || echo $?)",
      "first -\n-I\n"
      "mpicc: cannot run ./absent: No such file or directory. Set STARLING_CC to name another compiler\n127\n");
}

TEST(Prefix, UsesTheCompilerThatAnotherMpisVariableNames) {
  expect_output(R"sh(for name in I_MPI MPICH OMPI STARLING; do
                     export ${name}_CC=$name-c ${name}_CXX=$name-c++
                     echo $(mpicc --showme:command) $(mpicxx --showme:command)
                   done
                   mpicc -cc=option --showme:command
                   STARLING_CC= mpicc main.c 2>&1 || echo $?
                   STARLING_CC= OMPI_CC="$prefix/bin/mpicc" mpicc main.c 2>&1 || echo $?)sh",
                "I_MPI-c I_MPI-c++\nMPICH-c MPICH-c++\nOMPI-c OMPI-c++\nSTARLING-c STARLING-c++\noption\n"
                "mpicc: cannot run OMPI-c: No such file or directory. It is named by OMPI_CC\n127\n"
                "mpicc: OMPI_CC names this wrapper, which would run itself without end\n1\n");
}

TEST(Prefix, AddsTheFlagsOfOtherMpisVariables) {
  expect_output(
      R"(mkdir own; echo 'int seven(void) { return 7; }' | "$cc" -xc - -c -o seven.o; ar rc own/libown.a seven.o
                   echo 'int seven(void); int main(void) { return seven() * A + B; }' >main.c
                   OMPI_CPPFLAGS=-DA=2 OMPI_CFLAGS='-O1 -DB=3' OMPI_LDFLAGS=-Lown OMPI_LIBS='-lown -lmpi' mpicc main.c
                   ./a.out || echo $?)",
      "17\n");
}

TEST(Prefix, IsFoundByCMake) {
  expect_output(R"(mv "$prefix" 'with spaces'
    printf '%s\n' 'cmake_minimum_required(VERSION 3.22)' 'project(user C)' 'find_package(MPI REQUIRED)' \
      'add_executable(main main.c)' 'target_link_libraries(main MPI::MPI_C)' >CMakeLists.txt
    CC="$cc" "$cmake" -G "$generator" -B user -DMPI_C_COMPILER="$PWD/with spaces/bin/mpicc" >&2
    "$cmake" --build user >&2; user/main)",
                "1\n");
}

}  // namespace
}  // namespace starling::test
