/* The bytes that a HotSpot has allocated, as its ThreadMXBean adds them up:
 * each thread's own count, and a total for the threads that have ended. */
#pragma once

#include "runtimes/jvm/vm_structs.h"

/* Where the counts are in one process. None of it changes while that runs. */
struct allocation_layout {
	uint64_t exited; /* The address of that total. */
	/* That of a pointer to a ThreadsList, or in 8 to the first thread. */
	uint64_t list;
	/* Offsets in a ThreadsList. */
	uint64_t length;
	uint64_t threads;
	/* Offsets in a thread. The first is 0 except in 8. */
	uint64_t next;
	uint64_t allocated;
};

/* Fills in all but `exited`. Returns false if this release lacks a field. */
bool allocation_layout_find(struct vm *vm, struct allocation_layout *layout);
/* Returns UNKNOWN if a read fails, or if threads keep coming and going. */
int64_t allocation_total(const struct count_query *target,
			 const struct allocation_layout *layout);
