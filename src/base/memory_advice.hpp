// madvise, with the advice of Linux 5.14 that the headers of glibc before 2.35 lack. Older kernels refuse that advice.
#pragma once

#include <sys/mman.h>

#ifndef MADV_POPULATE_READ
#define MADV_POPULATE_READ 22
#define MADV_POPULATE_WRITE 23
#endif
