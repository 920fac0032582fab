/* CPython: finds the function that runs one collection. */
#include "runtimes/python/python.h"

#include <string.h>

#include "binary/entry.h"
#include "binary/flow.h"
#include "binary/search.h"

/* Only the collector prints this, under gc.DEBUG_STATS. */
#define ANCHOR "gc: collecting generation %d"
/* Stopping the world waits for the other threads in steps of this many ns. */
#define STOP_WAIT_STEP 1000000
#define MAX_CLONES 4

enum python_limit {
	LIMIT_NO_GARBAGE
};

/* CPython's string goes on with dots, and the copy in gctrace does not. */
static uint64_t find_anchor(const struct binary *binary, uint64_t after)
{
	uint64_t at = after;

	while ((at = binary_find_text(binary, ANCHOR, false, at))) {
		const char *string = binary_string(binary, at);

		if (string && string[strlen(ANCHOR)] == '.')
			break;
	}
	return at;
}

static bool recognise(struct binary *binary, struct plan *plan)
{
	struct python_build build;

	/* A program that embeds the interpreter need not export any of it. */
	if (!binary_symbol(binary, "PyGC_Collect") &&
	    !(binary->is_program && find_anchor(binary, 0)))
		return false;
	build = python_identify(binary);
	python_describe(&build, plan->version, sizeof(plan->version));
	return true;
}

/* Gives the entry's handler the address of _PyRuntime. 3.8 keeps the
 * collector's state there, and its clones drop that argument. Later versions
 * use it to recognise the main thread. */
static int pass_runtime(struct binary *binary,
			const struct python_layout *layout, struct plan *plan,
			struct problem *problem)
{
	uint64_t runtime = binary_symbol(binary, "_PyRuntime");

	if (!layout->state_in_runtime && !layout->runtime_bytes)
		return 0;
	if (!runtime)
		return FAIL(problem, "_PyRuntime is not exported");
	return plan_pass_global(plan, binary, PYTHON_ENTRY, runtime, problem);
}

/* Without link-time optimisation, a wrapper jumps to the real function. */
static bool stops_the_world(struct binary *binary, uint64_t function)
{
	const struct routine *routine = routine_at(binary, function);

	if (!routine)
		return false;
	VECTOR_FOREACH(instruction, &routine->code)
		if (routine_leaves_by(routine, instruction) &&
		    function_may_use(
			    binary,
			    destination_of(routine, instruction).address,
			    STOP_WAIT_STEP))
			return true;
	return routine_mentions(routine, STOP_WAIT_STEP);
}

/* An exported function that stops the world, visits the heap and starts the
 * world again names both for us: they are static, or hidden in 3.13. */
static int find_world_functions(struct binary *binary,
				const struct routine *collector, uint64_t *stop,
				uint64_t *start)
{
	const struct routine *visitor =
		routine_named(binary, "PyUnstable_GC_VisitObjects");
	address_list of_visitor = { 0 }, of_collector = { 0 };

	*stop = *start = 0;
	if (visitor)
		routine_callees(visitor, &of_visitor);
	routine_callees(collector, &of_collector);
	VECTOR_FOREACH(callee, &of_visitor) {
		if (!address_list_has(&of_collector, *callee))
			continue;
		if (*stop)
			*start = *callee;
		else if (stops_the_world(binary, *callee))
			*stop = *callee;
	}
	VECTOR_FREE(&of_visitor);
	VECTOR_FREE(&of_collector);
	return *stop && *start ? 0 : -1;
}

/* Free-threaded builds run finalizers between two stops of the world, while
 * the other threads go on. Only the stops are pauses. */
static int add_world_stops(struct binary *binary,
			   const struct routine *collector, struct plan *plan,
			   struct problem *problem)
{
	int stops = 0, starts = 0;
	uint64_t stop, start;

	if (find_world_functions(binary, collector, &stop, &start))
		return FAIL(problem, "the collector's calls to stop the world "
				     "were not found");
	VECTOR_FOREACH(instruction, &collector->code) {
		uint64_t callee = callee_of(collector, instruction);

		stops += callee == stop;
		starts += callee == start;
		if ((callee == stop || callee == start) &&
		    plan_add_site(plan, binary, instruction,
				  site_role(callee == stop ?
						    PYTHON_STOP_WORLD :
						    PYTHON_START_WORLD),
				  problem))
			return -1;
	}
	return stops >= 2 && starts >= 2 ?
		       0 :
		       FAIL(problem,
			    "the collector does not stop the world twice");
}

static int add_collector(struct binary *binary, const struct routine *collector,
			 const struct python_layout *layout, struct plan *plan,
			 struct problem *problem)
{
	if (plan_add_bracket(plan, collector, PYTHON_ENTRY, PYTHON_EXIT,
			     problem))
		return -1;
	return layout->free_threaded ?
		       add_world_stops(binary, collector, plan, problem) :
		       0;
}

/* Each clone gets probes, unless nothing calls it. Says whether the search was
 * complete. */
static bool find_collectors(struct binary *binary, uint64_t anchor,
			    routine_list *collectors)
{
	routine_list users = { 0 };
	bool complete = true;

	/* The linker does not merge a copy of the text that is aligned
	 * otherwise. */
	for (int copy = 0; anchor && copy < MAX_CLONES; copy++) {
		complete &= routines_using_address(binary, anchor, &users);
		anchor = find_anchor(binary, anchor);
	}
	VECTOR_FOREACH(user, &users)
		if (can_be_called(*user))
			VECTOR_PUSH(collectors, *user);
	VECTOR_FREE(&users);
	return complete;
}

static int plan_layout(struct binary *binary, struct plan *plan,
		       struct problem *problem)
{
	struct python_build build = python_identify(binary);
	struct python_layout layout;

	if (python_find_layout(binary, &build, &layout, problem))
		return -1;
	layout.runtime_bytes =
		(uint32_t)binary_symbol_size(binary, "_PyRuntime");
	if (!layout.table_has_moved) {
		layout.frames = python_find_frames(binary, &build);
		layout.threads = python_find_threads(binary, &build);
	}
	PLAN_SET_LAYOUT(plan, layout);
	return 0;
}

/* Nothing would show a sample that a guess at the layout is wrong. */
static bool can_be_sampled(const struct plan *plan)
{
	const struct python_layout *layout = (const void *)plan->layout;

	return plan->has_count && layout->threads.first && !layout->is_guess;
}

static int plan_by_code(struct binary *binary, struct plan *plan,
			struct problem *problem)
{
	uint64_t anchor = find_anchor(binary, 0);
	routine_list collectors = { 0 };
	struct python_layout layout;
	int result = 0;

	if (plan_layout(binary, plan, problem))
		return -1;
	memcpy(&layout, plan->layout, sizeof(layout));
	if (!anchor)
		return FAIL(problem,
			    "the collector's debug message is missing");
	if (!find_collectors(binary, anchor, &collectors))
		result = FAIL(problem, "the collector's code does not decode");
	else if (!collectors.count || collectors.count > MAX_CLONES)
		result = FAIL(problem,
			      "%zu functions that have unwind records and are "
			      "called use the collector's debug message",
			      collectors.count);
	for (size_t i = 0; i < collectors.count && !result; i++)
		result = add_collector(binary, collectors.items[i], &layout,
				       plan, problem);
	VECTOR_FREE(&collectors);
	if (!result && plan->garbage && !python_plan_garbage(binary, plan))
		plan->limitations |= 1U << LIMIT_NO_GARBAGE;
	return result ?: pass_runtime(binary, &layout, plan, problem);
}

static int plan_by_usdt(struct binary *binary, struct plan *plan,
			struct problem *problem)
{
	if (plan_add_usdt(plan, binary, "python", "gc__start",
			  PYTHON_USDT_START, problem))
		return -1;
	return plan_add_usdt(plan, binary, "python", "gc__done",
			     PYTHON_USDT_DONE, problem);
}

static const char *const roles[] = {
	[PYTHON_ENTRY] = "entry",
	[PYTHON_EXIT] = "exit",
	[PYTHON_STOP_WORLD] = "stop-world",
	[PYTHON_START_WORLD] = "start-world",
	[PYTHON_USDT_START] = "gc__start",
	[PYTHON_USDT_DONE] = "gc__done",
	[PYTHON_GARBAGE] = "garbage",
};
static const char *const generations[] = { "0", "1", "2" };
static const char *const phases[] = { [PYTHON_MARK] = "mark" };
static const char *const causes[] = {
	[PYTHON_THRESHOLD] = "threshold",
	[PYTHON_SHUTDOWN] = "shutdown",
	[PYTHON_EXPLICIT] = "explicit",
};
static const struct counter_def *const counters[] = {
	[PYTHON_EXAMINED_EST] = &counter_examined_est,
	[PYTHON_COLLECTED_EST] = &counter_collected_est,
	&python_enabled,
	&python_thresholds[0],
	&python_thresholds[1],
	&python_thresholds[2],
};
static const char *const failed_checks[] = {
	[PYTHON_CHECK_STATE] =
		"the collector's state is not where this version keeps it, so "
		"causes and object counts are left empty, and from 3.13 pauses "
		"are missed",
	[PYTHON_CHECK_STATS] = "the collector's statistics did not move as "
			       "they should, so object counts are left empty",
	[PYTHON_CHECK_LISTS] =
		"the generations' lists are not where this version keeps them, "
		"so objects examined are left empty",
	[PYTHON_CHECK_ARGUMENTS] = "the collector's arguments are not the "
				   "usual ones, so causes are left empty",
	[PYTHON_CHECK_FRAMES] = "frames are not laid out as usual in this "
				"version, so places are left empty",
	[PYTHON_CHECK_GARBAGE] =
		"the list of some collections' garbage was not "
		"found, so --garbage leaves those out",
};
static const char *const limitations[] = {
	[LIMIT_NO_GARBAGE] =
		"its collector's list of garbage was not found, so "
		"--garbage shows nothing; gc.DEBUG_SAVEALL keeps it",
};
static const char *const library_marks[] = { "/site-packages/",
					     "/dist-packages/",
					     "/lib/python3",
					     "/lib64/python3",
					     "<frozen ",
					     "<string>:",
					     NULL };

const struct runtime python_runtime = {
	.name = "python",
	.recognise = recognise,
	.plan_by_code = plan_by_code,
	.plan_by_usdt = plan_by_usdt,
	.remedy =
		"use CPython 3.8 to 3.15, or a build configured --with-dtrace",
	.usdt_limitations = "causes and exact object counts are left empty",
	.forks = true,
	.roles = NAMES(roles),
	.generations = NAMES(generations),
	.phases = NAMES(phases),
	.causes = NAMES(causes),
	.counters = NAMES(counters),
	.failed_checks = NAMES(failed_checks),
	.plan_count = python_plan_count,
	.read_count = python_read_count,
	.limitations = NAMES(limitations),
	.samples = { plan_layout, can_be_sampled, python_locate, NULL },
	.stacks = { python_name_frame, .library_marks = library_marks },
	.measures = { .measure = python_measure },
	.census = { python_plan_census, python_take_census,
		    .finds_holders = true },
	.advise = python_advise,
};
