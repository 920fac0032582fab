/* Finds V8's routines by their symbols, or else by the messages that they
 * print. Up to Node.js 22 the symbols are exported, so stripping leaves
 * them. */
#include "binary/entry.h"
#include "binary/search.h"
#include "runtimes/node/node.h"

/* Mangled names up to their parameters, which change from version to
 * version. */
#define START "_ZN2v88internal8GCTracer20StartObservablePauseE"
#define STOP "_ZN2v88internal8GCTracer19StopObservablePauseE"
#define PRINT "_ZNK2v88internal8GCTracer5PrintE"
#define STEP "_ZN2v88internal18IncrementalMarking4StepE"

#define STEP_TEXT "[IncrementalMarking] Step: origin: "
#define MISSPELT_STEP_TEXT "[IncrementalMaring] Step: origin: "
#define CLOCK "_ZN2v84base9TimeTicks3NowEv"

#define LONGEST_SETTER 12

const struct routine *node_named(struct binary *binary, const char *prefix)
{
	uint64_t entry = binary_symbol_starting(binary, prefix);

	return entry ? routine_at(binary, entry) : NULL;
}

/* Only V8 calls these, so being exported does not show that one ever runs. */
static const struct routine *if_used(const struct routine *routine)
{
	return routine && is_used_in_its_file(routine) ? routine : NULL;
}

/* Whether all that it does is keep its argument in its object. */
static bool is_setter(const struct routine *routine)
{
	bool keeps_argument = false;

	if (!routine || routine->code.count > LONGEST_SETTER)
		return false;
	VECTOR_FOREACH(instruction, &routine->code)
		keeps_argument |= stores_argument(routine, instruction, 1);
	return keeps_argument;
}

/* The routine that collects reads the clock, and hands the time to each end of
 * the pause. Every setter that follows such a reading is a candidate. */
static const struct routine *find_start(struct binary *binary,
					const struct routine *stop)
{
	const struct routine *collect = only_caller(stop);
	uint64_t clock = binary_symbol(binary, CLOCK), previous = 0;
	routine_list setters = { 0 };
	bool stop_is_timed = false;

	if (!collect || !clock)
		return NULL;
	VECTOR_FOREACH(instruction, &collect->code) {
		uint64_t callee;

		if (instruction->flow != FLOW_CALL)
			continue;
		callee = callee_of(collect, instruction);
		if (previous == clock && callee == stop->entry)
			stop_is_timed = true;
		else if (previous == clock &&
			 is_setter(routine_at(binary, callee)))
			routine_list_add(&setters, routine_at(binary, callee));
		previous = callee;
	}
	return only_one(&setters, stop_is_timed);
}

struct node_routines node_find_routines(struct binary *binary)
{
	struct node_routines found = { .start = node_named(binary, START),
				       .stop = node_named(binary, STOP),
				       .print = node_named(binary, PRINT),
				       .step = node_named(binary, STEP) };

	if (!found.print)
		found.print = only_user_of_string(binary, NODE_LOG_TEXT);
	if (!found.stop)
		found.stop = only_caller(found.print);
	if (!found.start)
		found.start = find_start(binary, found.stop);
	if (!found.step)
		found.step = only_user_of_string(binary, STEP_TEXT);
	if (!found.step)
		found.step = only_user_of_string(binary, MISSPELT_STEP_TEXT);
	found.start = if_used(found.start);
	found.stop = if_used(found.stop);
	found.step = if_used(found.step);
	return found;
}
