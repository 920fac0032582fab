/* What to change, where a process's own figures show that it would help. */
#pragma once

#include "model/process.h"

struct advice {
	const char *id;	    /* For scripts: it never changes. */
	char evidence[320]; /* May quote the program: escape it on output. */
	char remedy[400];
};

typedef VECTOR(struct advice) advice_list;

/* For the whole run. Empty for a healthy process. Release with VECTOR_FREE. */
advice_list advice_for(const struct process *process);
