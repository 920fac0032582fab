/* CPython: reads the collector's statistics at the entry and the exit of the
 * function that runs a collection. The generation whose count moved is the one
 * that was collected. */
#include "bpf/runtimes/python/cause.bpf.h"
#include "bpf/runtimes/python/counts.bpf.h"
#include "bpf/runtimes/python/garbage.bpf.h"
#include "bpf/runtimes/python/tick.bpf.h"

static __always_inline void on_entry(const struct hit *hit, struct call *call)
{
	const struct python_layout *layout = hit->layout;
	__u64 state = find_state(hit, call);
	bool trusted =
		check(hit, PYTHON_CHECK_STATE, copy_state(call, layout, state));
	bool busy = layout->decides_inside && int_at(call, layout->collecting);

	/* A finalizer asks for a collection, or ends a subinterpreter. Either
	 * way it is part of the pause that is open. */
	if (call->active && call->plan == hit->site.plan &&
	    (busy || state != call->state)) {
		call->nested++;
		return;
	}
	/* Without the GIL, the other collection may end before this one
	 * looks. */
	call->active = (trusted || !layout->decides_inside) &&
		       (!busy || layout->free_threaded);
	if (!call->active)
		return;
	call->state = state;
	call->plan = hit->site.plan;
	call->trusted = trusted;
	call->nested = call->stops = 0;
	if (hit->stacks) {
		call->thread = calling_thread(hit);
		call->has_garbage = false;
	}
	check(hit, PYTHON_CHECK_LISTS, !trusted || call->lists_trusted);
	read_request(hit, call);
	if (layout->free_threaded)
		return;
	note_baseline(call, layout);
	if (hit->settings->deep && call->trusted)
		count_objects(call, layout);
	pause_begin(hit, call->generation);
}

static __always_inline void submit(const struct hit *hit, struct call *call)
{
	if (!wants_stacks(hit) || !submit_with_stack(hit, call))
		pause_submit(hit, PYTHON_COUNTERS);
}

static __always_inline void end_collection(const struct hit *hit,
					   struct call *call)
{
	const struct python_layout *layout = hit->layout;
	struct pause_record *record = pause_end(hit);
	enum outcome outcome;

	if (!record)
		return;
	outcome = read_outcome(call, layout, record);
	check(hit, PYTHON_CHECK_STATS,
	      outcome != UNCLEAR || !(call->trusted || layout->is_guess));
	record->cause = confirmed_cause(hit, call, record->generation);
	if (outcome != DID_NOTHING) {
		record->collections = 1;
		record->collection = next_collection(hit);
	} else if (call->marking && int_at(call, layout->phase) != PHASE_MARK) {
		record->phase = PYTHON_MARK;
	} else {
		return;
	}
	submit(hit, call);
	if (hit->stacks)
		send_garbage(hit, call);
}

/* Only the thread that won the right to collect gets here. */
static __always_inline void on_stop_world(const struct hit *hit,
					  struct call *call)
{
	struct pause_record *record;

	if (call->stops > 1)
		submit(hit, call);
	if (!call->stops) {
		call->trusted = copy_state(call, hit->layout, call->state);
		note_baseline(call, hit->layout);
		call->collection = next_collection(hit);
	}
	record = pause_begin(hit, call->generation);
	record->cause = call->cause;
	record->collection = call->collection;
	record->collections = !call->stops;
}

/* The second pause waits for the exit, where what was freed is known. */
static __always_inline void on_start_world(const struct hit *hit,
					   struct call *call)
{
	if (pause_end(hit) && ++call->stops == 1)
		submit(hit, call);
}

static __always_inline void on_exit(const struct hit *hit, struct call *call)
{
	const struct python_layout *layout = hit->layout;

	if (call->nested) {
		call->nested--;
		return;
	}
	call->active = false;
	if (!layout->free_threaded) {
		end_collection(hit, call);
	} else if (call->stops > 1) {
		check(hit, PYTHON_CHECK_STATS,
		      read_outcome(call, layout, pause_record_of(hit)) ==
			      COLLECTED);
		submit(hit, call);
		if (hit->stacks)
			send_garbage(hit, call);
	}
}

static __always_inline void on_usdt_start(const struct hit *hit)
{
	__u32 generation = site_argument(hit);

	pause_begin(hit, hit->site.kind != ARGUMENT_NONE &&
					 generation < GENERATIONS ?
				 generation :
				 NO_GENERATION);
}

/* The argument is collected and uncollectable objects together. */
static __always_inline void on_usdt_done(const struct hit *hit)
{
	struct pause_record *record = pause_end(hit);

	if (!record)
		return;
	record->collections = 1;
	record->collection = next_collection(hit);
	if (hit->site.kind != ARGUMENT_NONE)
		pause_count(record, PYTHON_COLLECTED_EST,
			    (__s64)site_argument(hit));
	pause_submit(hit, PYTHON_COUNTERS);
}

static __always_inline int handle(struct pt_regs *regs, const bool stacks)
{
	struct hit hit = { .stacks = stacks };
	struct call *call;

	if (!hit_start(&hit, regs, &own_threads))
		return 0;
	call = THREAD_STATE(&hit);
	if (hit.site.role == PYTHON_ENTRY)
		on_entry(&hit, call);
	else if (hit.site.role == PYTHON_USDT_START)
		on_usdt_start(&hit);
	else if (hit.site.role == PYTHON_USDT_DONE)
		on_usdt_done(&hit);
	else if (!call->active || call->plan != hit.site.plan)
		return 0;
	else if (hit.site.role == PYTHON_EXIT)
		on_exit(&hit, call);
	else if (hit.site.role == PYTHON_STOP_WORLD && !call->nested)
		on_stop_world(&hit, call);
	else if (hit.site.role == PYTHON_START_WORLD && !call->nested)
		on_start_world(&hit, call);
	else if (stacks && hit.site.role == PYTHON_GARBAGE && !call->nested)
		note_garbage(&hit, call);
	return 0;
}

DEFINE_BOTH_PROGRAMS(handle)
