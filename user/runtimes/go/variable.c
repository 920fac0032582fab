#include "runtimes/go/variable.h"

#include "binary/pointers.h"

struct go_variable go_neighbour(struct go_variable variable, int64_t distance)
{
	variable.offset += (uint64_t)distance;
	return variable;
}

enum use {
	READ,
	WRITE
};

static bool use_by(const struct routine *routine,
		   const struct instruction *instruction, enum use use,
		   struct access *access, uint64_t *pointer)
{
	*pointer = 0;
	return (use == READ || instruction->stores) &&
	       (global_access(routine, instruction, access) ||
		access_through_pointer(routine, instruction, access,
				       pointer)) &&
	       (use == READ ? access->reads : access->writes);
}

static bool uses(const struct routine *routine, enum use use,
		 struct go_variable variable, int size)
{
	struct access access;
	uint64_t pointer;

	VECTOR_FOREACH(instruction, &routine->code)
		if (use_by(routine, instruction, use, &access, &pointer) &&
		    pointer == variable.pointer &&
		    access_covers(&access, (int64_t)variable.offset, size))
			return true;
	return false;
}

bool go_writes(const struct routine *routine, struct go_variable variable,
	       int size)
{
	return uses(routine, WRITE, variable, size);
}

bool go_reads(const struct routine *routine, struct go_variable variable,
	      int size)
{
	return uses(routine, READ, variable, size);
}

static bool only_used(const struct routine *routine, enum use use, int size,
		      go_variable_test *test, const void *context,
		      struct go_variable *found)
{
	bool has_found = false;
	struct access access;
	uint64_t pointer;

	VECTOR_FOREACH(instruction, &routine->code) {
		if (!use_by(routine, instruction, use, &access, &pointer))
			continue;
		/* One access can cover several neighbours. */
		for (int at = 0; at + size <= access.size; at += size) {
			struct go_variable variable = {
				pointer, (uint64_t)access.at + (uint64_t)at
			};

			if (!test(context, variable))
				continue;
			if (has_found && (found->pointer != pointer ||
					  found->offset != variable.offset))
				return false;
			*found = variable;
			has_found = true;
		}
	}
	return has_found;
}

bool go_only_written(const struct routine *routine, int size,
		     go_variable_test *test, const void *context,
		     struct go_variable *found)
{
	return only_used(routine, WRITE, size, test, context, found);
}

bool go_only_read(const struct routine *routine, int size,
		  go_variable_test *test, const void *context,
		  struct go_variable *found)
{
	return only_used(routine, READ, size, test, context, found);
}

bool go_address_of(const struct count_query *query,
		   const struct go_variable *variable, uint64_t *address)
{
	uint64_t base = query->load_bias;

	/* The pointer is 0 until the loader has relocated the plugin. */
	if (variable->pointer &&
	    (!count_read_pointer(query, base + variable->pointer, &base) ||
	     !base))
		return false;
	*address = base + variable->offset;
	return true;
}
