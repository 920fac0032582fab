/* Every probe is in one of the collector's three functions, so the stops that
 * ReadMemStats and others make pass none. No probe is on an entry, which runs
 * again when a stack has grown. Each is on an instruction that the kernel
 * emulates, so none of Go's many signals can meet a single step. */
#include "runtimes/go/locate.h"

#include <string.h>

#include "base/text.h"
#include "binary/flow.h"
#include "bpf/runtimes/go/abi.h"
#include "runtimes/go/figures.h"

#define STOP "runtime.stopTheWorldWithSema"
#define RESTART "runtime.startTheWorldWithSema"
#define START_CYCLE "runtime.(*gcControllerState).startCycle"
/* The trigger's kind is the fourth word of that function's arguments. */
#define TRIGGER_WORD 3

/* The neighbours of work.pauseNS, by their distance from it. */
#define T_SWEEP_TERM (-32)
#define T_MARK_TERM (-16)
#define T_END (-8)

struct collector {
	const struct go_table *table;
	const struct routine *start;
	const struct routine *mark_done;
	const struct routine *termination;
	struct go_variable pause_sum; /* work.pauseNS */
};

typedef bool call_test(const struct go_table *table,
		       const struct routine *routine,
		       const struct instruction *call, const char *name);

static bool calls(const struct go_table *table, const struct routine *routine,
		  const struct instruction *call, const char *name)
{
	(void)routine;
	return call->flow == FLOW_CALL &&
	       same_string(go_name_at(table, direct_destination(call)), name);
}

/* NULL unless exactly one instruction passes the test. */
static const struct instruction *only_call(const struct go_table *table,
					   const struct routine *routine,
					   call_test *test, const char *name)
{
	const struct instruction *found = NULL;

	VECTOR_FOREACH(instruction, &routine->code) {
		if (!test(table, routine, instruction, name))
			continue;
		if (found)
			return NULL;
		found = instruction;
	}
	return found;
}

/* A closure that captures nothing is a constant, which points to its code. */
static bool closure_runs(const struct go_table *table, uint64_t address,
			 const char *name)
{
	const struct routine *closure;

	if (!go_name_at(table, address))
		address = binary_pointer(table->binary, address);
	if (same_string(go_name_at(table, address), name))
		return true;
	closure = go_routine_at(table, address);
	if (!closure)
		return false;
	/* What follows a return may be the next function, if the table errs. */
	VECTOR_FOREACH(instruction, &closure->code) {
		if (instruction->flow == FLOW_RETURN)
			break;
		if (calls(table, closure, instruction, name))
			return true;
	}
	return false;
}

/* A plugin loads a constant closure's address from its GOT. 0 for none. */
static uint64_t address_given(const struct routine *routine,
			      const struct instruction *instruction)
{
	struct access load;

	if (global_access(routine, instruction, &load) && load.is_move &&
	    !load.writes && load.size == sizeof(uint64_t))
		return binary_pointer(routine->binary, (uint64_t)load.at);
	return address_taken(routine, instruction);
}

/* Whether it is systemstack(f), where f is that function or calls it. */
static bool calls_on_system_stack(const struct go_table *table,
				  const struct routine *routine,
				  const struct instruction *call,
				  const char *name)
{
	if (!calls(table, routine, call, "runtime.systemstack"))
		return false;
	for (const struct instruction *before = routine_previous(routine, call);
	     before && !transfers_control(before);
	     before = routine_previous(routine, before)) {
		uint64_t closure = address_given(routine, before);

		if (closure && closure_runs(table, closure, name))
			return true;
	}
	return false;
}

static bool writes_word(const struct routine *routine,
			struct go_variable variable, int64_t distance)
{
	return go_writes(routine, go_neighbour(variable, distance),
			 sizeof(uint64_t));
}

/* gcStart clears the sum and gcMarkTermination adds to it. Each of the three
 * functions notes the time in a field of its own beside it. */
static bool is_pause_sum(const void *context, struct go_variable variable)
{
	const struct collector *collector = context;

	return writes_word(collector->termination, variable, 0) &&
	       writes_word(collector->start, variable, T_SWEEP_TERM) &&
	       writes_word(collector->mark_done, variable, T_MARK_TERM) &&
	       writes_word(collector->termination, variable, T_END);
}

static const struct instruction *stop_in(const struct go_table *table,
					 const struct routine *routine)
{
	return only_call(table, routine, calls_on_system_stack, STOP);
}

static const struct instruction *restart_in(const struct go_table *table,
					    const struct routine *routine)
{
	return only_call(table, routine, calls_on_system_stack, RESTART);
}

/* No later than the next call, so before the goroutine can change threads. */
static const struct instruction *after_restart_in(const struct go_table *table,
						  const struct routine *routine)
{
	const struct instruction *call = restart_in(table, routine);
	const struct instruction *next =
		call ? routine_next(routine, call) : NULL;

	return next && !next->is_target ? cheap_site_from(routine, next) : NULL;
}

static int add_sites(const struct collector *collector, struct plan *plan,
		     struct problem *problem)
{
	const struct go_table *table = collector->table;
	/* The last stop is added to the sum before the restart, and the others
	 * after it. */
	const struct {
		enum go_role role;
		const struct instruction *instruction;
	} sites[] = {
		{ GO_SWEEP_STOP, stop_in(table, collector->start) },
		{ GO_RESUME, after_restart_in(table, collector->start) },
		{ GO_MARK_STOP, stop_in(table, collector->mark_done) },
		{ GO_RESUME, after_restart_in(table, collector->mark_done) },
		{ GO_END, restart_in(table, collector->termination) },
	};

	for (size_t i = 0; i < ARRAY_SIZE(sites); i++) {
		const struct instruction *site = sites[i].instruction;

		if (!site || site->probe_cost != PROBE_EMULATED)
			return FAIL(problem,
				    "its collector does not stop the "
				    "world in a way that gctrace knows");
		if (plan_add_site(plan, table->binary, site,
				  site_role(sites[i].role), problem) ||
		    plan_pass_global(plan, table->binary, sites[i].role, 0,
				     problem))
			return -1;
	}
	return 0;
}

static int add_cause(const struct collector *collector, struct plan *plan,
		     struct problem *problem)
{
	const struct instruction *call = only_call(
		collector->table, collector->start, calls, START_CYCLE);

	if (!call)
		return FAIL(problem, "the start of a cycle was not found");
	return plan_add_site(plan, collector->table->binary, call,
			     argument_of_go(collector->table->binary, GO_CAUSE,
					    TRIGGER_WORD),
			     problem);
}

int go_locate(const struct go_table *table, struct plan *plan,
	      struct problem *problem)
{
	struct collector collector = {
		.table = table,
		.start = go_routine_named(table, "runtime.gcStart"),
		.mark_done = go_routine_named(table, "runtime.gcMarkDone"),
		.termination =
			go_routine_named(table, "runtime.gcMarkTermination"),
	};
	struct go_layout layout = { 0 };

	if (!collector.start || !collector.mark_done || !collector.termination)
		return FAIL(problem, "its collector is not where its table of "
				     "functions says");
	if (!go_only_written(collector.start, sizeof(uint64_t), is_pause_sum,
			     &collector, &collector.pause_sum))
		return FAIL(problem, "its sum of pauses was not found");
	layout.pause_sum = collector.pause_sum;
	go_find_figures(table, &layout, plan);
	PLAN_SET_LAYOUT(plan, layout);
	if (plan->method == METHOD_SAMPLE)
		return 0;
	if (add_sites(&collector, plan, problem))
		return -1;
	return add_cause(&collector, plan, problem);
}
