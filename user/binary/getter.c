/* Reads a structure's layout off a small function that returns one field. It
 * runs each path through the function, and into the functions that it calls. */
#include "binary/query.h"
#include "binary/values.h"

#define MAX_STEPS 200
#define MAX_FORKS 4
#define DEEPEST_CALL 3

/* One way through the code. */
struct path {
	uint64_t address;
	struct registers registers;
	uint64_t returns[DEEPEST_CALL];
	int depth;
};

struct evaluation {
	struct binary *binary;
	struct path untried[MAX_FORKS];
	int untried_count;
	uint32_t steps;
};

static void fork_path(struct evaluation *evaluation, const struct path *path,
		      uint64_t address)
{
	if (evaluation->untried_count == MAX_FORKS)
		return;
	evaluation->untried[evaluation->untried_count] = *path;
	evaluation->untried[evaluation->untried_count++].address = address;
}

/* Returns false for an import, such as __tls_get_addr, which is stepped over.
 */
static bool enter_call(struct evaluation *evaluation, struct path *path,
		       const struct instruction *call)
{
	uint64_t callee = linked_destination(evaluation->binary, call).address;

	if (!callee || path->depth == DEEPEST_CALL)
		return false;
	path->returns[path->depth++] = path->address;
	path->address = callee;
	return true;
}

/* Says whether the path reached the getter's return. */
static bool run(struct evaluation *evaluation, struct path *path)
{
	struct binary *binary = evaluation->binary;
	struct instruction at;

	while (evaluation->steps++ < MAX_STEPS &&
	       binary_decode(binary, path->address, &at)) {
		path->address += at.size;
		if (at.flow == FLOW_TRAP)
			return false;
		if (at.flow == FLOW_RETURN && !path->depth)
			return true;
		if (at.flow == FLOW_RETURN)
			path->address = path->returns[--path->depth];
		else if (at.flow == FLOW_JUMP)
			path->address = linked_destination(binary, &at).address;
		else if (at.flow == FLOW_BRANCH)
			fork_path(evaluation, path, direct_destination(&at));
		else if (at.flow != FLOW_CALL ||
			 !enter_call(evaluation, path, &at))
			values_step(binary->arch, &path->registers, &at,
				    evaluation->steps);
	}
	return false;
}

bool returned_field(struct binary *binary, uint64_t entry, int64_t *offset)
{
	struct evaluation evaluation = { .binary = binary,
					 .untried = { { .address = entry } },
					 .untried_count = 1 };

	/* A null check gives two paths, and one returns a constant. */
	while (evaluation.untried_count) {
		struct path path =
			evaluation.untried[--evaluation.untried_count];
		const struct value *result;

		if (!run(&evaluation, &path))
			continue;
		result = &path.registers.values[binary->arch->c.result];
		if (result->kind != VALUE_FIELD || result->offset)
			continue;
		*offset = (int64_t)((uint64_t)result->source +
				    result->shift / 32 * sizeof(uint32_t));
		return true;
	}
	return false;
}
