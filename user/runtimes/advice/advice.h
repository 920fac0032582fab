/* What to change, where a process's own figures show that it would help. */
#pragma once

#include "base/text.h"
#include "model/pool.h"

struct advice {
	const char *id;	    /* For scripts: it never changes. */
	char evidence[400]; /* May quote the program: escape it on output. */
	char remedy[512];
};

typedef VECTOR(struct advice) advice_list;

/* For the whole run: what the process has earned alone, and what its pool of
 * workers has together. Empty for a healthy one. Release with VECTOR_FREE. */
advice_list advice_for(const struct process *process);
/* What its processes have earned together, and then what any has alone. */
advice_list advice_for_pool(const struct pool *pool);

/* For a process that has no advice: says whether all is well, or why that
 * cannot be told and how long to record. */
void advice_explain_absence(struct text *text, const struct process *process);
