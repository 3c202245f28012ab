/* Preloaded, this makes a host's clocks disagree with the others': they are SKEW_SECONDS ahead, and run 0.1% fast. */
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): the C library's names are reserved. */
int clock_gettime(clockid_t clock, struct timespec* time) {
  const long long second = 1000000000;
  if (syscall(SYS_clock_gettime, clock, time) != 0) return -1;
  const char* skew = getenv("SKEW_SECONDS");
  if (!skew || (clock != CLOCK_REALTIME && clock != CLOCK_MONOTONIC)) return 0;
  long long nanoseconds = time->tv_sec * second + time->tv_nsec;
  nanoseconds += strtoll(skew, NULL, 10) * second + (clock == CLOCK_MONOTONIC ? nanoseconds / 1000 : 0);
  *time = (struct timespec){nanoseconds / second, nanoseconds % second};
  return 0;
}
