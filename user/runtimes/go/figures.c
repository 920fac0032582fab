/* The fields move from release to release, so each is found by which of the
 * collector's functions use it and its neighbours. */
#include "runtimes/go/figures.h"

#include <string.h>

#include "base/text.h"
#include "binary/query.h"

#define WORD ((int)sizeof(uint64_t))
/* How far a field may lie from the one that it is sought beside. */
#define HEAP_SIZES_WITHIN 64
#define CONTROLLER_BYTES 512

struct search {
	const struct routine *start;
	const struct routine *termination;
	const struct routine *commit;
	const struct routine *resize;
	const struct routine *restart;
	const struct go_layout *layout;
};

static bool follows(struct go_variable variable, struct go_variable earlier,
		    uint64_t within)
{
	return variable.pointer == earlier.pointer &&
	       variable.offset - earlier.offset < within;
}

/* work.heap0 is the heap at a cycle's start, heap1 that at its end, and heap2
 * what was marked. The line for GODEBUG=gctrace=1 prints all three. */
static bool is_heap_at_end(const void *context, struct go_variable variable)
{
	const struct search *search = context;
	struct go_variable at_start = go_neighbour(variable, -WORD);

	return follows(at_start, search->layout->pause_sum,
		       HEAP_SIZES_WITHIN) &&
	       go_writes(search->start, at_start, WORD) &&
	       !go_writes(search->termination, at_start, WORD) &&
	       go_reads(search->termination, at_start, WORD) &&
	       go_reads(search->termination, go_neighbour(variable, WORD),
			WORD);
}

/* gcControllerCommit passes gcController on, and reads its second field. */
static bool is_memory_limit(const void *context, struct go_variable variable)
{
	const struct routine *commit = ((const struct search *)context)->commit;
	struct go_variable controller = go_neighbour(variable, -WORD);

	if (controller.pointer)
		return !controller.offset;
	VECTOR_FOREACH(instruction, &commit->code)
		if (address_taken(commit, instruction) == controller.offset)
			return true;
	return false;
}

/* That line also prints four times in a row: those of the assists, and of the
 * dedicated, fractional and idle workers. */
static bool is_assist_time(const void *context, struct go_variable variable)
{
	const struct search *search = context;

	if (!follows(variable, search->layout->controller, CONTROLLER_BYTES))
		return false;
	for (int64_t i = 1; i < 4; i++)
		if (!go_reads(search->termination,
			      go_neighbour(variable, i * WORD), WORD))
			return false;
	return true;
}

static bool is_maxprocs(const void *context, struct go_variable variable)
{
	const struct search *search = context;

	return go_reads(search->start, variable, sizeof(uint32_t)) &&
	       go_reads(search->resize, variable, sizeof(uint32_t)) &&
	       go_writes(search->resize, variable, sizeof(uint32_t));
}

static bool find_controller(const struct search *search,
			    struct go_layout *layout)
{
	struct go_variable limit;

	if (!search->commit || !go_only_read(search->commit, WORD,
					     is_memory_limit, search, &limit))
		return false;
	layout->controller = go_neighbour(limit, -WORD);
	return true;
}

static void find_variables(const struct go_table *table,
			   struct go_layout *layout)
{
	const struct search search = {
		go_routine_named(table, "runtime.gcStart"),
		go_routine_named(table, "runtime.gcMarkTermination"),
		go_unchecked_routine(table, "runtime.gcControllerCommit"),
		go_unchecked_routine(table, "runtime.procresize"),
		go_unchecked_routine(table, "runtime.startTheWorldWithSema"),
		layout,
	};

	if (!find_controller(&search, layout))
		return;
	layout->has_cycle_figures =
		go_only_written(search.termination, WORD, is_heap_at_end,
				&search, &layout->heap_at_end) &&
		go_only_read(search.termination, WORD, is_assist_time, &search,
			     &layout->assist_time);
	layout->has_settings =
		search.resize && search.restart &&
		go_only_read(search.restart, sizeof(uint32_t), is_maxprocs,
			     &search, &layout->maxprocs);
}

/* The functions at the root of each part. Those that they call differ from
 * release to release. Before 1.21, frame pointers skip a function that switches
 * to the system stack, so the one that it runs there is listed too. */
static const struct root {
	/* Without "runtime.", which gcWriteBarrier lacks from 1.21. */
	const char *name;
	enum go_part part;
} roots[] = {
	{ "gcAssistAlloc", GO_ASSISTS },
	{ "gcAssistAlloc1", GO_ASSISTS },
	{ "gcBgMarkWorker", GO_MARKING },
	{ "gcDrain", GO_MARKING },
	{ "gcStart", GO_MARKING },
	{ "bgsweep", GO_SWEEPING },
	{ "sweepone", GO_SWEEPING },
	{ "(*sweepLocked).sweep", GO_SWEEPING },
	{ "bgscavenge", GO_SCAVENGING },
	{ "gcWriteBarrier", GO_BARRIERS },
	{ "wbBufFlush1", GO_BARRIERS },
};

_Static_assert(ARRAY_SIZE(roots) <= MAX_PLAN_RANGES, "too many");
_Static_assert(GO_PARTS <= MAX_SAMPLED_PARTS, "too many");

/* A share that lacked one of them would be too low, so it is all or none. But a
 * plugin holds only the functions that it can reach, and its host has the rest.
 */
static void find_gc_code(const struct go_table *table, bool is_plugin,
			 struct plan *plan)
{
	struct code_range ranges[ARRAY_SIZE(roots)] = { 0 };
	size_t found = 0;

	for (size_t i = 0; i < ARRAY_SIZE(roots); i++) {
		uint64_t start;
		uint32_t size;

		if (go_runtime_function(table, roots[i].name, &start, &size))
			ranges[found++] = (struct code_range){ start, size,
							       roots[i].part };
		else if (!is_plugin)
			return;
	}
	COPY_INTO_PLAN(plan->gc_code, ranges);
}

void go_find_figures(const struct go_table *table, struct go_layout *layout,
		     struct plan *plan)
{
	find_variables(table, layout);
	find_gc_code(table, layout->pause_sum.pointer != 0, plan);
	if (!layout->has_cycle_figures)
		plan->limitations |= 1U << GO_NO_CYCLE_FIGURES;
	if (!layout->has_settings)
		plan->limitations |= 1U << GO_NO_SETTINGS;
}
