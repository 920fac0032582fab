/* How a runtime counts the objects in a running process. */
#pragma once

#include "model/census.h"
#include "runtimes/own_count.h"

struct heap;

/* Longer names of types and attributes are cut. */
#define LONGEST_TYPE_NAME 200

struct census_query {
	/* The plan, whose census_layout is set, and the heap's reader. */
	struct count_query target;
	struct heap *heap;
	bool wants_holders;
};

struct census_taker {
	/* Fills in an accepted plan's census_layout, or fails with the reason
	 * why this file's heap cannot be read. */
	int (*plan)(struct binary *binary, struct plan *plan,
		    struct problem *problem);
	/* Adds the rows. Fails if the process's memory is not as planned. */
	int (*take)(const struct census_query *query, struct census *census,
		    struct problem *problem);
	bool finds_holders;
};
