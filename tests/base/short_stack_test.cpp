#include "base/short_stack.hpp"

#include <gtest/gtest.h>

namespace starling::base {
namespace {

Frame in_source(const std::string& function, int line, const char* file = "/src/heat.c") {
  return {.function = function, .file = file, .line = line};
}

Frame in_object(const char* object, const char* function = "") {
  return {.owner = owner_of_object(object), .function = function, .object = object, .offset = 0x1a};
}

TEST(ShortStack, NamesOnlyTheFunctionsThatTheProgramCalled) {
  EXPECT_EQ(short_stack({in_object("/lib/libc.so.6", "raise"), in_object("/lib/libc.so.6", "abort"), in_source("op", 3),
                         in_object("libc.so.6", "qsort"), in_object("libmpi_abi.so.1", "starling::reduce"),
                         in_object("libmpi_abi.so.1", "PMPI_Reduce"), in_object("libmpifort.so", "mpi_reduce_"),
                         in_object("/bin/heat", "solve"), in_object("/bin/heat"), in_object("libc.so.6"),
                         in_object("libc.so.6", "__libc_start_main"), in_object("/bin/heat")}),
            (StackLines{"abort", "op at heat.c:3", "MPI_Reduce", "solve at heat+0x1a", "heat+0x1a"}));
  EXPECT_EQ(short_stack({in_object("libc.so.6", "read")}), StackLines{"read"});
  EXPECT_EQ(short_stack({}), StackLines{});
}

TEST(ShortStack, PutsPythonInPlaceOfItsInterpreter) {
  const std::vector native{in_source("VecNorm", 9),       in_object("PETSc.so", "__pyx_pf_norm"),
                           in_object("libpython3.12.so"), in_object("_functools.so", "call"),
                           in_object("libpython3.12.so"), in_source("main", 20)};
  EXPECT_EQ(short_stack(native, {in_source("<module>", 4, "run.py")}),
            (StackLines{"VecNorm at heat.c:9", "<module> at run.py:4", "main at heat.c:20"}));
  EXPECT_EQ(short_stack(native).at(1), "__pyx_pf_norm at PETSc.so+0x1a");
}

TEST(ShortStack, DoesNotTakeAProgramForPythonByItsName) {
  EXPECT_EQ(owner_of_object("/usr/bin/python"), CodeOwner::interpreter);
  EXPECT_EQ(owner_of_object("/home/ann/python_host"), CodeOwner::program);
}

TEST(ShortStack, ShowsARecursionOnceAtAnyDepth) {
  for (const int depth : {4, 5, 100'000}) {
    std::vector<std::uintptr_t> addresses;
    for (int call = 0; call < depth; ++call) ASSERT_TRUE(add_frame_address(addresses, 1 + call % 2));
    std::vector<Frame> frames;
    frames.reserve(addresses.size() + 1);
    for (const std::uintptr_t address : addresses) frames.push_back(in_source("walk", static_cast<int>(address)));
    frames.push_back(in_source("main", 9));
    EXPECT_EQ(short_stack(frames),
              (StackLines{"walk at heat.c:1 (repeated)", "walk at heat.c:2 (repeated)", "main at heat.c:9"}));
  }
}

TEST(ShortStack, KeepsBothEndsWithinItsLimits) {
  std::vector<Frame> frames;
  for (int line = 1; line <= 40; ++line) frames.push_back(in_source("\n" + std::string(300, 'f'), line));
  const StackLines lines = short_stack(frames);
  ASSERT_EQ(lines.size(), most_stack_lines);
  EXPECT_TRUE(lines.front().ends_with("heat.c:1"));
  EXPECT_EQ(lines[8], "(29 more)");
  EXPECT_TRUE(lines.back().ends_with("heat.c:40"));
  for (const std::string& line : lines) {
    EXPECT_LE(line.size(), longest_stack_line);
    EXPECT_EQ(line.find('\n'), std::string::npos);
  }
}

}  // namespace
}  // namespace starling::base
