/* Node.js, as a program or as libnode: its plan, and the names of its
 * numbers. */
#include "runtimes/node/node.h"

#include <stdio.h>
#include <string.h>

#define V8_INITIALIZED "_ZN4node11per_process14v8_initializedE"
#define OLDEST_MAJOR 18

enum limitation {
	NO_STEPS,
	NO_CAUSES,
	NO_SIZES,
	NO_LIMITS
};

/* The inspector's name for its server, or else where the sources are. */
static void read_version(const struct binary *binary, struct plan *plan)
{
	static const char *const leads[] = { "node.js/v",
					     "/download/release/v" };

	for (size_t i = 0; i < ARRAY_SIZE(leads) && !*plan->version; i++) {
		const char *text = binary_string(
			binary, binary_find_text(binary, leads[i], false, 0));

		if (!text)
			continue;
		text += strlen(leads[i]);
		snprintf(plan->version, sizeof(plan->version), "%.*s",
			 (int)strspn(text, "0123456789."), text);
	}
}

/* Addons need the symbol, so stripping leaves it. Other programs that embed V8
 * lack it, and those that only imitate Node.js lack the text. */
static bool recognise(struct binary *binary, struct plan *plan)
{
	if (!binary_symbol(binary, "node_module_register") ||
	    !binary_find_text(binary, NODE_LOG_TEXT, false, 0))
		return false;
	read_version(binary, plan);
	return true;
}

static void add_steps(const struct routine *step, struct plan *plan)
{
	uint32_t site_count = plan->site_count;
	struct problem ignored;

	if (step && !plan_add_bracket(plan, step, NODE_STEP_ENTRY,
				      NODE_STEP_EXIT, &ignored))
		return;
	plan->site_count = site_count;
	plan->limitations |= 1U << NO_STEPS;
}

/* --use-largepages copies the code before V8 is set up. A libnode cannot do
 * that, and a program that embeds one need not set the flag. */
static void plan_startup(struct binary *binary, struct startup *startup)
{
	if (!binary->is_program)
		return;
	startup->copies_code = true;
	startup->flag = binary_symbol(binary, V8_INITIALIZED);
}

/* Samples need no layout beside that of the count. */
static int check_version(struct binary *binary, struct plan *plan,
			 struct problem *problem)
{
	(void)binary;
	if (*plan->version &&
	    version_number(plan->version) < VERSION_NUMBER(OLDEST_MAJOR, 0))
		return FAIL(problem, "it is older than %d", OLDEST_MAJOR);
	return 0;
}

static int plan_by_code(struct binary *binary, struct plan *plan,
			struct problem *problem)
{
	struct node_layout layout = { 0 };
	struct node_routines found;

	if (check_version(binary, plan, problem))
		return -1;
	found = node_find_routines(binary);
	if (!found.start || !found.stop)
		return FAIL(problem, "the %s of a collection was not found",
			    found.stop ? "start" : "end");
	if (plan_add_entry(plan, found.start, NODE_START, problem) ||
	    plan_add_entry(plan, found.stop, NODE_STOP, problem))
		return -1;
	add_steps(found.step, plan);
	plan_startup(binary, &plan->startup);
	node_read_reasons(binary, found.print, &layout);
	if (!layout.has_causes)
		plan->limitations |= 1U << NO_CAUSES;
	layout.heap = node_find_heap(binary);
	if (!layout.heap.sizes)
		plan->limitations |= 1U << NO_SIZES;
	else if (!layout.heap.old_space_limit)
		plan->limitations |= 1U << NO_LIMITS;
	PLAN_SET_LAYOUT(plan, layout);
	return 0;
}

static const char *const roles[] = {
	[NODE_START] = "start",
	[NODE_STOP] = "stop",
	[NODE_STEP_ENTRY] = "step-entry",
	[NODE_STEP_EXIT] = "step-exit",
};
static const char *const generations[] = {
	[NODE_SCAVENGE] = "scavenge",
	[NODE_MARK_COMPACT] = "mark-compact",
	[NODE_MINOR_MARK_SWEEP] = "minor-mark-sweep",
};
static const char *const phases[] = { [NODE_MARKING_STEP] = "marking-step" };
static const struct counter_def *const counters[] = {
	[NODE_THREAD_CPU] = &node_thread_cpu,
	&node_semi_space,
	&node_old_space,
};

static const char *const failed_checks[] = {
	[NODE_CHECK_TYPE] = "a collection's kind is not one that gctrace "
			    "knows, so its generation and cause are left empty",
	[NODE_CHECK_REASON] = "a collection's reason is not one that gctrace "
			      "knows, so its cause is left empty",
	[NODE_CHECK_SIZES] = "the heap's size is not where expected, so it is "
			     "left out",
	[NODE_CHECK_LIMITS] = "the heap's limits are not where expected, so "
			      "they are left out",
};
static const char *const limitations[] = {
	[NO_STEPS] = "its incremental marking was not found, so those pauses "
		     "are missed: use a build that is not stripped",
	[NO_CAUSES] = "its table of reasons was not found, so causes are left "
		      "empty: `node --trace-gc` prints them",
	[NO_SIZES] = "the heap's size was not found, so it is left out: "
		     "`node --trace-gc` prints it",
	[NO_LIMITS] = "the heap's limits were not found, so they are left out: "
		      "v8.getHeapStatistics() gives their sum",
};

const struct runtime node_runtime = {
	.name = "node",
	.recognise = recognise,
	.plan_by_code = plan_by_code,
	.remedy = "use Node.js 18 or later that is not stripped, or run it "
		  "with --trace-gc",
	.moves_code = true,
	.roles = NAMES(roles),
	.generations = NAMES(generations),
	.phases = NAMES(phases),
	.causes = NAMES(node_causes),
	.counters = NAMES(counters),
	.failed_checks = NAMES(failed_checks),
	.limitations = NAMES(limitations),
	.plan_count = node_plan_count,
	.read_count = node_read_count,
	.samples = { check_version, node_can_be_sampled, node_locate, NULL },
	.measures = { .thread_cpu = &node_thread_cpu,
		      .usable_heap_percent = NODE_USABLE_PERCENT,
		      .note_state = node_note_state },
	.advise = node_advise,
};
