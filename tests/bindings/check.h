// The assertion of the test programs that are written in C.
#pragma once

#include <stdio.h>
#include <stdlib.h>

#define CHECK(condition) check(condition, #condition, __LINE__)

static inline void check(int holds, const char* condition, int line) {
  if (holds) return;
  fprintf(stderr, "FAILED at line %d: %s\n", line, condition);
  exit(EXIT_FAILURE);
}
