/* Reads a structure's layout off a small function that returns one field. It
 * runs each path through the function, and into the functions that it calls. */
#include <string.h>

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
	bool has_masked; /* Some value may have lost or gained bits. */
};

struct evaluation {
	struct binary *binary;
	struct path untried[MAX_FORKS];
	int untried_count;
	uint32_t steps;
	/* Where each step accessed memory. A load's origin is its step. */
	struct value places[MAX_STEPS + 1];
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

static void compute(struct evaluation *evaluation, struct path *path,
		    const struct instruction *instruction)
{
	evaluation->places[evaluation->steps] =
		values_step(evaluation->binary->arch, &path->registers,
			    instruction, evaluation->steps)
			.place;
	path->has_masked |= instruction->operation == OP_AND ||
			    instruction->operation == OP_OR;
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
			compute(evaluation, path, &at);
	}
	return false;
}

static void begin(struct evaluation *evaluation, struct binary *binary,
		  uint64_t entry)
{
	*evaluation = (struct evaluation){ .binary = binary,
					   .untried = { { .address = entry } },
					   .untried_count = 1 };
}

/* Runs another path, and returns its result if that is a field. A null check
 * gives two paths, and one returns a constant. NULL once all have been run. */
static const struct value *next_field(struct evaluation *evaluation,
				      struct path *path)
{
	const struct value *result =
		&path->registers.values[evaluation->binary->arch->c.result];

	while (evaluation->untried_count) {
		*path = evaluation->untried[--evaluation->untried_count];
		if (run(evaluation, path) && result->kind == VALUE_FIELD &&
		    !result->offset)
			return result;
	}
	return NULL;
}

bool returned_field(struct binary *binary, uint64_t entry, int64_t *offset)
{
	struct evaluation evaluation;
	const struct value *result;
	struct path path;

	begin(&evaluation, binary, entry);
	result = next_field(&evaluation, &path);
	if (result)
		*offset = (int64_t)((uint64_t)result->source +
				    result->shift / 32 * sizeof(uint32_t));
	return result;
}

static bool is_loaded_word(const struct value *value)
{
	return (value->kind == VALUE_FIELD || value->kind == VALUE_GLOBAL) &&
	       value->size == sizeof(uint64_t) && !value->shift;
}

/* Goes back from the last load to the first. */
static bool trace_loads(const struct evaluation *evaluation,
			const struct value *value, struct load_chain *chain)
{
	*chain = (struct load_chain){ 0 };
	while (is_loaded_word(value) && chain->length < LONGEST_LOAD_CHAIN) {
		memmove(chain->offsets + 1, chain->offsets,
			chain->length++ * sizeof(*chain->offsets));
		chain->offsets[0] = (uint64_t)value->source;
		value = &evaluation->places[value->origin];
	}
	return value->kind == VALUE_ADDRESS;
}

bool returned_chain(struct binary *binary, uint64_t entry,
		    struct load_chain *chain)
{
	struct evaluation evaluation;
	const struct value *result;
	struct load_chain found;
	struct path path;

	begin(&evaluation, binary, entry);
	chain->length = 0;
	while ((result = next_field(&evaluation, &path))) {
		if (path.has_masked ||
		    !trace_loads(&evaluation, result, &found) ||
		    (chain->length &&
		     memcmp(chain, &found, sizeof(found)) != 0))
			return false;
		*chain = found;
	}
	return chain->length && evaluation.steps <= MAX_STEPS;
}
