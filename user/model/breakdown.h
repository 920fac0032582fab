/* Pauses added up by a name: their phase, their cause, or their place. */
#pragma once

#include "model/event.h"

/* Beyond this many, a new name takes the place of the one with least time. */
#define MAX_BREAKDOWN_ROWS 256

struct breakdown_row {
	const char *generation;
	char *name;
	int64_t collections;
	int64_t pauses;
	int64_t total_ns;
	int64_t max_ns;
	/* Of the pauses that have both. The first may hold estimates. */
	double examined;
	double collected;
	double most_collected; /* The largest share that one of them freed. */
};

/* All zeroes is empty. */
typedef VECTOR(struct breakdown_row) breakdown;

/* Does nothing for a name that is NULL. The generation may be. */
void breakdown_add(breakdown *rows, const char *generation, const char *name,
		   const struct gc_event *pause);
void breakdown_merge(breakdown *into, const breakdown *from);
/* A copy to release with VECTOR_FREE, most time first. It borrows the names. */
breakdown breakdown_ranked(const breakdown *rows);
void breakdown_free(breakdown *rows);
