/* Named numbers that only some runtimes have. */
#pragma once

#include <stdint.h>

#include "base/memory.h"

struct counter {
	const char *name; /* Must outlive every total that it is added to. */
	int64_t value;
};

typedef VECTOR(struct counter) counter_list;

/* Changes add up. A name with "_now" is a level, and the last one wins. */
void counters_add(counter_list *total, const struct counter *counters,
		  size_t count);
/* -1 if there is none of that name. */
int64_t counter_value(const counter_list *counters, const char *name);
