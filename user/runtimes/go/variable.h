/* The runtime's global variables, as its code reaches them. */
#pragma once

#include "binary/routine.h"
#include "bpf/runtimes/go/abi.h"
#include "runtimes/own_count.h"

/* The variable that lies so many bytes after this one. */
struct go_variable go_neighbour(struct go_variable variable, int64_t distance);
bool go_writes(const struct routine *routine, struct go_variable variable,
	       int size);
bool go_reads(const struct routine *routine, struct go_variable variable,
	      int size);

typedef bool go_variable_test(const void *context, struct go_variable variable);

/* Among the variables of that size that the routine writes, finds the one that
 * passes the test. Returns false unless exactly one does. */
bool go_only_written(const struct routine *routine, int size,
		     go_variable_test *test, const void *context,
		     struct go_variable *found);
/* The same among those that it reads. */
bool go_only_read(const struct routine *routine, int size,
		  go_variable_test *test, const void *context,
		  struct go_variable *found);

/* Where it is in a process. Returns false if that cannot be read yet. */
bool go_address_of(const struct count_query *query,
		   const struct go_variable *variable, uint64_t *address);
