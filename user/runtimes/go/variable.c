#include "runtimes/go/variable.h"

#include "binary/pointers.h"

struct go_variable go_neighbour(struct go_variable variable, int64_t distance)
{
	variable.offset += (uint64_t)distance;
	return variable;
}

static bool write_by(const struct routine *routine,
		     const struct instruction *instruction,
		     struct access *access, uint64_t *pointer)
{
	*pointer = 0;
	return instruction->stores &&
	       (global_access(routine, instruction, access) ||
		access_through_pointer(routine, instruction, access,
				       pointer)) &&
	       access->writes;
}

bool go_writes(const struct routine *routine, struct go_variable variable,
	       int size)
{
	struct access access;
	uint64_t pointer;

	VECTOR_FOREACH(instruction, &routine->code)
		if (write_by(routine, instruction, &access, &pointer) &&
		    pointer == variable.pointer &&
		    access_covers(&access, (int64_t)variable.offset, size))
			return true;
	return false;
}

bool go_only_written(const struct routine *routine, int size,
		     go_variable_test *test, const void *context,
		     struct go_variable *found)
{
	bool has_found = false;
	struct access access;
	uint64_t pointer;

	VECTOR_FOREACH(instruction, &routine->code) {
		if (!write_by(routine, instruction, &access, &pointer))
			continue;
		/* One store can fill several neighbours. */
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
