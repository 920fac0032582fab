/* Pools: the processes of one workload and runtime, added up. */
#pragma once

#include "model/process.h"

typedef VECTOR(struct process *) process_vector;

struct pool {
	/* Those that paused, the longest pause first. A master that never did
	 * would only water the rates down, so it counts only if none paused. */
	process_vector members;
	/* The members, and those that pool_add_forgotten() added. */
	size_t count;
	struct process *lead; /* The first member. */
	/* The only member, or else a process that stands for them all. Its time
	 * observed is theirs added up, so a share of it is their mean. Its
	 * description and its levels are the lead's. */
	struct process *sum;
};

typedef VECTOR(struct pool *) pool_list;

/* Returns the pools, the longest pause first, and sets `pool` in each member
 * that has fellows. They borrow from the processes, so free them first. */
pool_list pools_make(struct process *const *processes, size_t count);
void pools_free(pool_list *pools);

/* A live run keeps few of the processes that have ended. The others are added
 * up by workload, for pool_add_forgotten(). All zeroes is empty. */
struct forgotten {
	struct process *sum;
	size_t count;
};

typedef VECTOR(struct forgotten) forgotten_list;

void forgotten_add(forgotten_list *list, const struct process *process);
void forgotten_free(forgotten_list *list);
void pool_add_forgotten(struct pool *pool, const forgotten_list *list);

/* None of its processes paused, and none of their audits differs. */
bool pool_is_idle(const struct pool *pool);
/* Its members' time observed is added up, and this is the longest of those. */
int64_t pool_span_ns(const struct pool *pool);
