/* Pauses added up by a name: their phase, their cause, or their place. */
#pragma once

#include "model/event.h"

/* Beyond this many, a new name takes the place of the one with the least time.
 * It is credited with that time too, so that it is not the next to go before it
 * could add up any of its own. A name with over 1/256 of all time always stays.
 */
#define MAX_BREAKDOWN_ROWS 256

struct breakdown_row {
	const char *generation;
	char *name;
	int64_t collections;
	int64_t pauses;
	int64_t total_ns;
	int64_t max_ns;
	/* The most that it may have had before it got this row. Where that is
	 * not 0, its figures are lower bounds. */
	int64_t credit_ns;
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
