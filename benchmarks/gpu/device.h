/* What a program does with a GPU, through the CUDA driver, so that the benchmark builds with no toolkit. A call that
 * fails ends the job. Each call has finished its work when it returns. */
#pragma once

#include <stddef.h>

/* Takes the GPU whose number is this one, modulo the number of GPUs, and returns its name. */
const char* gpu_open(int number);

void* gpu_allocate(size_t size);
/* Memory from the driver's pool, which has no IPC handle. */
void* gpu_allocate_from_pool(size_t size);

void gpu_copy(void* to, const void* from, size_t size);

/* `runs` runs of `length` doubles, `stride` doubles apart. */
typedef struct {
  unsigned runs;
  unsigned length;
  unsigned stride;
} Strided;

/* The kernel that a user would write to pack or unpack such runs, with a thread for each double. */
void gpu_pack(void* packed, const void* from, Strided shape);
void gpu_unpack(void* to, const void* packed, Strided shape);
