/* The table of functions that a Go program keeps for its own tracebacks, and
 * that stripping therefore leaves: .gopclntab. Any of it may be false. */
#pragma once

#include "binary/routine.h"

struct go_table {
	struct binary *binary;
	uint64_t header;
	uint64_t text; /* What the functions' offsets count from. */
	uint64_t names;
	uint64_t entries; /* By address. One more marks the last one's end. */
	uint32_t count;
};

/* It fails unless the table agrees with the code, and is of 1.19 or later. */
int go_table_open(struct go_table *table, struct binary *binary,
		  struct problem *problem);

/* NULL unless the code bears out that a function starts where the table says.
 * Only for functions that can grow their stack. */
const struct routine *go_routine_named(const struct go_table *table,
				       const char *name);
/* The same without that check, for code that is read but never probed. */
const struct routine *go_unchecked_routine(const struct go_table *table,
					   const char *name);
/* Where the table has a function of that name, with or without "runtime.". */
bool go_runtime_function(const struct go_table *table, const char *name,
			 uint64_t *start, uint32_t *size);
/* These two give NULL unless the table has a function that starts there. */
const struct routine *go_routine_at(const struct go_table *table,
				    uint64_t address);
const char *go_name_at(const struct go_table *table, uint64_t address);
