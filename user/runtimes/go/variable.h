/* The runtime's global variables, as its code reaches them. A plugin has a copy
 * of the collector's code but shares its host's variables, so it reaches each
 * through a pointer that the loader fills in. */
#pragma once

#include "binary/routine.h"

struct go_variable {
	uint64_t pointer; /* Its address. 0 if the code goes through none. */
	/* From where the pointer points, or else the variable's address. */
	uint64_t offset;
};

/* The variable that lies so many bytes after this one. */
struct go_variable go_neighbour(struct go_variable variable, int64_t distance);
bool go_writes(const struct routine *routine, struct go_variable variable,
	       int size);

typedef bool go_variable_test(const void *context, struct go_variable variable);

/* Among the variables of that size that the routine writes, finds the one that
 * passes the test. Returns false unless exactly one does. */
bool go_only_written(const struct routine *routine, int size,
		     go_variable_test *test, const void *context,
		     struct go_variable *found);
