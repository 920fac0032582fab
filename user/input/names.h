/* One lasting copy of each name that saved files use: runtimes, generations,
 * phases, causes, counters. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "model/counters.h"

#define MAX_NAMES 1024
#define LONGEST_NAME 80

struct names_pool;

struct names_pool *names_pool_new(void);
void names_pool_free(struct names_pool *pool);

/* NULL if it is too long, is not printable ASCII, or is one too many. */
const char *names_keep(struct names_pool *pool, const char *name);
/* The definition of a counter that a file gives for that runtime. For one that
 * this release does not know, it is inferred from the name. NULL as above. */
const struct counter_def *names_counter(struct names_pool *pool,
					const char *runtime, const char *name);
/* Holds on to text of any kind. Returns its copy. */
const char *names_keep_text(struct names_pool *pool, const char *text);
