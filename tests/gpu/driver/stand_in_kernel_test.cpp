// The stand-in's interpreter, against values that follow from the PTX ISA manual.
#include <array>
#include <cstdint>
#include <cstring>
#include <string>

#include "support.hpp"

namespace gpu_test {
namespace {

using namespace cuda_driver;
using StandInKernel = GpuTest;

/// The body finds the kernel's one argument in %address.
std::string module_with(const std::string& body) {
  return R"(.version 6.0
.target sm_50
.address_size 64
.visible .entry kernel(.param .u64 address) {
  .reg .pred %p;
  .reg .b16 %h;
  .reg .b32 %w;
  .reg .f32 %f;
  .reg .b64 %address, %x, %y;
  ld.param.u64 %address, [address];
)" + body +
         "\n}\n";
}

void start_kernel(const std::string& body, DevicePointer address, unsigned threads = 1) {
  ModuleHandle module = nullptr;
  FunctionHandle function = nullptr;
  cuda().module_load_data(&module, module_with(body).c_str());
  cuda().module_get_function(&function, module, "kernel");
  void* argument = &address;
  cuda().launch_kernel(function, 1, 1, 1, threads, 1, 1, 0, nullptr, &argument, nullptr);
}

void run_kernel(const std::string& body, DevicePointer address) {
  start_kernel(body, address);
  cuda().ctx_synchronize();
}

std::uint64_t word_at(DevicePointer address) {
  std::uint64_t word = 0;
  cuda().copy_and_wait(address_of(&word), address, sizeof word);
  return word;
}

/// The value that the body leaves in a register, when each byte at %address is 0x80.
std::uint64_t value_of(const std::string& name, const std::string& body) {
  const GpuMemory memory(filled(8, 0x80));
  const std::string widen = name == "%x" ? "" : name == "%w" ? "cvt.u64.u32 %x, %w;" : "cvt.u64.u16 %x, %h;";
  run_kernel(body + widen + "st.u64 [%address], %x;", memory.address());
  return word_at(memory.address());
}

TEST_F(StandInKernel, FaultyPtxIsRefused) {
  for (const char* body : {"popc.b64 %w, %x;",
                           "add.u64 %x, %x, %w;",
                           "add.u32 %w, %w, %f;",
                           "add.b64 %x, %x, %x;",
                           "and.u64 %x, %x, %x;",
                           "shl.b64 %x, %x, %y;",
                           "add.u64 %x, %x;",
                           "add.u32 %w, %tid.x, 1;",
                           "add.f32 %f, %f, %f;",
                           "add.rn.f32 %f, %f, 1;",
                           "ld.u64 %w, [%address];",
                           "ld.u8 %x, [%w];",
                           "ld.f16 %h, [%address];",
                           "ld.param.u64 %x, [address+8];",
                           "mov.u64 %z, 0;",
                           "bra nowhere;",
                           "@%w ret;",
                           ".reg .b32 %x;",
                           "setp.nan.u32 %p, %w, %w;",
                           "ret"}) {
    ModuleHandle module = nullptr;
    EXPECT_EQ(cuda().module_load_data.attempt(&module, module_with(body).c_str()), Result::invalid_ptx) << body;
  }
}

TEST_F(StandInKernel, IntegersHaveTheirWidthsAndSigns) {
  EXPECT_EQ(value_of("%x", "ld.s8 %x, [%address];"), 0xffffffffffffff80);
  EXPECT_EQ(value_of("%w", "ld.s16 %w, [%address];"), 0xffff8080);
  EXPECT_EQ(value_of("%x", "ld.u16 %x, [%address];"), 0x8080U);
  EXPECT_EQ(value_of("%w", "mov.u32 %w, -1; add.u32 %w, %w, 3;"), 2U);
  EXPECT_EQ(value_of("%w", "mov.u32 %w, -1; min.s32 %w, %w, 3;"), 0xffffffff);
  EXPECT_EQ(value_of("%w", "mov.u32 %w, -1; min.u32 %w, %w, 3;"), 3U);
  EXPECT_EQ(value_of("%w", "mov.u32 %w, 1; shl.b32 %w, %w, 32;"), 0U);
  EXPECT_EQ(value_of("%x", "mov.u32 %w, -1; mad.wide.u32 %x, %w, 2, 3;"), 0x200000001U);
}

TEST_F(StandInKernel, FloatsRoundToEvenAndNansAreCanonical) {
  EXPECT_EQ(value_of("%w", "mov.b32 %w, 0xffc00001; add.rn.f32 %w, %w, %w;"), 0x7fffffffU);
  EXPECT_EQ(value_of("%w", "mov.b16 %h, 0x8001; cvt.f32.f16 %w, %h;"), 0xb3800000);
  const std::array<std::array<std::uint32_t, 2>, 7> halves{{{0x3f801000, 0x3c00},
                                                            {0x3f803000, 0x3c02},
                                                            {0x477fefff, 0x7bff},
                                                            {0xc77ff000, 0xfc00},
                                                            {0x33000000, 0},
                                                            {0x387fe000, 0x400},
                                                            {0xffc00001, 0x7fff}}};
  for (const auto [single, half] : halves) {
    EXPECT_EQ(value_of("%h", "mov.b32 %w, " + std::to_string(single) + "; cvt.rn.f16.f32 %h, %w;"), half);
  }
}

TEST_F(StandInKernel, EachThreadTakesItsOwnBranches) {
  constexpr unsigned threads = 300;
  const GpuMemory memory(filled(8 * threads, 0));
  start_kernel(R"(mov.u32 %w, %tid.x;
                  mad.wide.u32 %address, %w, 8, %address;
                  setp.eq.u32 %p, %w, 0;
                  @%p ret;
                  mov.u64 %x, 0;
           again: mad.wide.u32 %x, %w, 1, %x;
                  sub.u32 %w, %w, 1;
                  setp.eq.u32 %p, %w, 0;
                  @!%p bra again;
                  st.u64 [%address], %x;)",
               memory.address(), threads);
  for (std::uint64_t thread = 0; thread < threads; ++thread) {
    ASSERT_EQ(word_at(memory.address() + 8 * thread), thread * (thread + 1) / 2);
  }
}

TEST_F(StandInKernel, ItRunsWhenItIsWaitedFor) {
  const GpuMemory memory(filled(1, 1), GpuMemory::Kind::managed);
  start_kernel("mov.u64 %x, 2; st.u8 [%address], %x;", memory.address());
  EXPECT_EQ(*reinterpret_cast<char*>(memory.address()), 1);
  cuda().ctx_synchronize();
  EXPECT_EQ(*reinterpret_cast<char*>(memory.address()), 2);
}

TEST_F(StandInKernel, EveryAccessIsChecked) {
  const std::string load = "ld.u64 %x, [%address];";
  const GpuMemory memory(20);
  const std::uint64_t pageable = 0;
  EXPECT_DEATH(run_kernel(load, memory.address() + 4), "misaligned");
  EXPECT_DEATH(run_kernel("st.v2.u64 [%address], {%x, %y};", memory.address() + 8), "store of 16 bytes .* misaligned");
  EXPECT_DEATH(run_kernel(load, memory.address() + 16), "past the end");
  EXPECT_DEATH(run_kernel(load, address_of(&pageable)), "pageable");
  EXPECT_DEATH((cuda().use_gpu(1), run_kernel(load, memory.address())), "no access");
  const auto free_too_soon = [&] {
    start_kernel(load, GpuMemory(8).address());
    const GpuMemory successor(8);
    cuda().ctx_synchronize();
  };
  EXPECT_DEATH(free_too_soon(), "freed after the launch");
}

}  // namespace
}  // namespace gpu_test
