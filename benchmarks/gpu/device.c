#include "device.h"

#include <dlfcn.h>
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef void (*AnyFunction)(void);

static void* driver;
static void* stream;
static void* kernel;

static void give_up(const char* what, const char* why) {
  fprintf(stderr, "gpu_timings: %s: %s\n", what, why);
  MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
  exit(EXIT_FAILURE);
}

static AnyFunction find(const char* name) {
  void* address = dlsym(driver, name);
  if (!address) give_up(name, "the driver has no such function");
  AnyFunction function;
  memcpy((void*)&function, (void*)&address, sizeof function);
  return function;
}

/* Calls the driver's function, whose parameters have these types. It is looked up once. */
#define CALL(name, types, ...)                                                \
  do {                                                                        \
    static AnyFunction function;                                              \
    if (!function) function = find(#name);                                    \
    /* NOLINTNEXTLINE(bugprone-macro-parentheses) */                          \
    if (((int(*) types)function)(__VA_ARGS__) != 0) give_up(#name, "failed"); \
  } while (0)

static const char kernel_text[] =
    ".version 6.0\n.target sm_50\n.address_size 64\n"
    ".visible .entry move(.param .u64 packed, .param .u64 strided, .param .u32 count, .param .u32 length,\n"
    "                     .param .u32 stride, .param .u32 unpacks) {\n"
    "  .reg .pred %p;\n  .reg .b32 %i, %run, %a, %b;\n  .reg .b64 %packed, %strided, %value;\n"
    "  mov.u32 %i, %ctaid.x;\n  mov.u32 %a, %ntid.x;\n  mov.u32 %b, %tid.x;\n  mad.lo.u32 %i, %i, %a, %b;\n"
    "  ld.param.u32 %a, [count];\n  setp.ge.u32 %p, %i, %a;\n  @%p ret;\n"
    "  ld.param.u64 %packed, [packed];\n  mad.wide.u32 %packed, %i, 8, %packed;\n"
    "  ld.param.u32 %a, [length];\n  div.u32 %run, %i, %a;\n  mul.lo.u32 %a, %a, %run;\n  sub.u32 %i, %i, %a;\n"
    "  ld.param.u32 %a, [stride];\n  mad.lo.u32 %i, %run, %a, %i;\n"
    "  ld.param.u64 %strided, [strided];\n  mad.wide.u32 %strided, %i, 8, %strided;\n"
    "  ld.param.u32 %a, [unpacks];\n  setp.ne.u32 %p, %a, 0;\n"
    "  @%p bra unpack;\n  ld.u64 %value, [%strided];\n  st.u64 [%packed], %value;\n  ret;\n"
    "unpack:\n  ld.u64 %value, [%packed];\n  st.u64 [%strided], %value;\n  ret;\n}\n";

static void finish(void) { CALL(cuStreamSynchronize, (void*), stream); }

const char* gpu_open(int number) {
  static char name[256];
  driver = dlopen("libcuda.so.1", RTLD_NOW);
  if (!driver) give_up("no CUDA driver", dlerror());
  int count = 0;
  int device = 0;
  void* context = NULL;
  void* module = NULL;
  CALL(cuInit, (unsigned), 0);
  CALL(cuDeviceGetCount, (int*), &count);
  if (count == 0) give_up("cuDeviceGetCount", "there is no GPU");
  CALL(cuDeviceGet, (int*, int), &device, number % count);
  CALL(cuDeviceGetName, (char*, int, int), name, sizeof name - 1, device);
  CALL(cuDevicePrimaryCtxRetain, (void**, int), &context, device);
  CALL(cuCtxSetCurrent, (void*), context);
  CALL(cuStreamCreate, (void**, unsigned), &stream, 1);
  CALL(cuModuleLoadData, (void**, const void*), &module, kernel_text);
  CALL(cuModuleGetFunction, (void**, void*, const char*), &kernel, module, "move");
  return name;
}

void* gpu_allocate(size_t size) {
  void* memory = NULL;
  CALL(cuMemAlloc_v2, (void**, size_t), &memory, size);
  return memory;
}

void* gpu_allocate_from_pool(size_t size) {
  void* memory = NULL;
  CALL(cuMemAllocAsync, (void**, size_t, void*), &memory, size, stream);
  finish();
  return memory;
}

void gpu_copy(void* to, const void* from, size_t size) {
  CALL(cuMemcpyAsync, (void*, const void*, size_t, void*), to, from, size, stream);
  finish();
}

static void move(const void* packed, const void* strided, Strided shape, unsigned unpacks) {
  enum { block = 256 };
  unsigned count = shape.runs * shape.length;
  void* arguments[] = {(void*)&packed, (void*)&strided, &count, &shape.length, &shape.stride, &unpacks};
  CALL(cuLaunchKernel,
       (void*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void*, void**, void**), kernel,
       (count + block - 1) / block, 1, 1, block, 1, 1, 0, stream, arguments, NULL);
  finish();
}

void gpu_pack(void* packed, const void* from, Strided shape) { move(packed, from, shape, 0); }

void gpu_unpack(void* to, const void* packed, Strided shape) { move(packed, to, shape, 1); }
