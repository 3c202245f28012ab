/* How far apart the cores of two ranks are. A hypervisor moves virtual cores between chiplets, which changes timings
 * severalfold, so only batches at like distances can be compared. */
#pragma once

/* Collective over a world of two. The microseconds that a cache line takes from one to the other, with no MPI in
 * between, or 0 if they share no memory. */
double core_distance(void);
