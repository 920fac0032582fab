/* Pools: a service's workers, added up. Each worker may make too few long
 * collections for any advice, where together they make plenty. */
#pragma once

#include "model/process.h"

struct pool {
	/* Its time observed is the members' added up, so a share of it is their
	 * mean. Its description and its levels are the lead's. */
	struct process *sum;
	const struct process *lead; /* The member with the longest pause. */
	size_t members;
};

typedef VECTOR(struct pool *) pool_list;

/* Sets `pool` in each process that has fellow workers. Those ran at the same
 * time on the same host, and their commands differ at most in numbers. */
pool_list pools_make(struct process *const *processes, size_t count);
void pools_free(pool_list *pools);
