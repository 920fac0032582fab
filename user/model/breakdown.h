/* Pauses added up by a name, such as their phase or their cause. */
#pragma once

#include "model/event.h"

struct share {
	const char *generation;
	const char *name;
	int64_t collections;
	int64_t pauses;
	int64_t total_ns;
	int64_t max_ns;
};

/* In order of first appearance. All zeroes is empty. */
typedef VECTOR(struct share) breakdown;

/* Does nothing for a name that is NULL. */
void breakdown_add(breakdown *shares, const char *name,
		   const struct gc_event *pause);
