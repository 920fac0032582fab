/* GHC's own count of collections: the sum of `collections` over the array of
 * generations. Unlike GHC.Stats, it is kept whatever the flags. */
#include "binary/search.h"
#include "runtimes/ghc/ghc.h"

/* Several variables are noted, and the process's memory shows which of them is
 * `generations`. Most compilers load it just before they raise a count. */
#define MAX_VARIABLES 16
#define FARTHEST_LOAD 8 /* In instructions. */
#define MAX_GHC_GENERATIONS 256

/* The start of a generation, from 8.10 on. */
struct generation {
	uint32_t number;
	uint64_t other_fields[14];
	uint64_t next; /* Where survivors go. The oldest points to itself. */
	uint32_t collections;
};

struct ghc_count_layout {
	uint64_t variables[MAX_VARIABLES]; /* In the file. The rest are 0. */
};

static bool raises_a_count(const struct routine *routine,
			   const struct instruction *instruction)
{
	struct access field;

	return increments_field(routine, instruction, &field) &&
	       field.at == offsetof(struct generation, collections) &&
	       field.size == sizeof(uint32_t);
}

/* The pointer variable that the instruction reads, or whose address it reads
 * from the GOT; or 0. */
static uint64_t pointer_read(const struct routine *routine,
			     const struct instruction *instruction)
{
	const struct segment *segment;
	struct access global;

	if (!global_access(routine, instruction, &global) || !global.reads ||
	    global.size != sizeof(uint64_t))
		return 0;
	segment = binary_segment_at(routine->binary, (uint64_t)global.at);
	if (segment && !segment->writable)
		return 0;
	return binary_pointer(routine->binary, (uint64_t)global.at) ?:
		       (uint64_t)global.at;
}

static void note_variable(const struct routine *routine,
			  const struct instruction *instruction,
			  address_list *variables)
{
	uint64_t variable = variables->count < MAX_VARIABLES ?
				    pointer_read(routine, instruction) :
				    0;

	if (variable && !address_list_has(variables, variable))
		VECTOR_PUSH(variables, variable);
}

/* Lists them, likeliest first, unless the collector raises no count. */
static void find_variables(const struct routine *collector,
			   address_list *variables)
{
	const struct instruction *at = NULL;

	VECTOR_FOREACH(instruction, &collector->code)
		if (raises_a_count(collector, instruction))
			at = instruction;
	if (!at)
		return;
	for (int passed = 0; at && passed < FARTHEST_LOAD; passed++) {
		note_variable(collector, at, variables);
		at = routine_previous(collector, at);
	}
	VECTOR_FOREACH(instruction, &collector->code)
		note_variable(collector, instruction, variables);
}

/* GarbageCollect holds the probe on the start of a collection. */
static const struct routine *collector_of(struct binary *binary,
					  const struct plan *plan)
{
	routine_list found = { 0 };

	for (uint32_t i = 0; i < plan->site_count; i++)
		if (plan->sites[i].cookie.role == GHC_START)
			return only_one(&found,
					routines_containing(
						binary, plan->sites[i].address,
						&found));
	return NULL;
}

bool ghc_plan_count(struct binary *binary, struct plan *plan)
{
	const struct routine *collector = collector_of(binary, plan);
	struct ghc_count_layout layout = { 0 };
	address_list variables = { 0 };

	if (!collector)
		return false;
	find_variables(collector, &variables);
	for (size_t i = 0; i < variables.count; i++)
		layout.variables[i] = variables.items[i];
	VECTOR_FREE(&variables);
	PLAN_SET_COUNT_LAYOUT(plan, layout);
	return layout.variables[0];
}

/* Fails unless the records are numbered from 0, and each leads to the next. */
static bool add_generations(const struct count_query *query, uint64_t address,
			    struct own_count *count)
{
	for (uint32_t number = 0; number < MAX_GHC_GENERATIONS; number++) {
		struct generation generation;

		if (!query->memory->read(query->memory, address, &generation,
					 sizeof(generation)) ||
		    generation.number != number ||
		    !own_count_add(
			    count, query,
			    address + offsetof(struct generation, collections),
			    sizeof(generation.collections), 0))
			return false;
		if (generation.next == address)
			return true;
		address = generation.next;
	}
	return false;
}

enum count_result ghc_read_count(const struct count_query *query,
				 struct own_count *count)
{
	const struct ghc_count_layout *layout =
		(const void *)query->plan->count_layout;

	for (size_t i = 0; i < MAX_VARIABLES && layout->variables[i]; i++) {
		uint64_t first;

		*count = (struct own_count){ 0 };
		if (count_read_pointer(query,
				       query->load_bias + layout->variables[i],
				       &first) &&
		    add_generations(query, first, count))
			return COUNT_READ;
	}
	return COUNT_UNREADABLE;
}
