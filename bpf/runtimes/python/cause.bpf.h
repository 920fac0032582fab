/* CPython: which generation a call is to collect, and why. */
#pragma once

#include "bpf/runtimes/python/state.bpf.h"

#define RUNTIME_FINALIZING 16
#define CHOOSE_GENERATION (-1)

/* Before 3.13 nothing says why, so the cause is inferred. */
static __always_inline void infer_request(const struct hit *hit,
					  struct call *call)
{
	const struct python_layout *layout = hit->layout;
	__u8 due = int_at(call, layout->enabled) &&
				   int_at(call, call->generations +
							GENERATION_THRESHOLD) ?
			   generation_due(call, layout) :
			   NO_GENERATION;
	bool shutdown;

	if (layout->state_in_runtime) {
		shutdown = target_word(site_argument(hit) + RUNTIME_FINALIZING);
		call->generation = shutdown ? 2 : due;
	} else {
		shutdown = (int)function_argument(hit->regs, 4) == 1;
	}
	if (shutdown)
		call->cause = PYTHON_SHUTDOWN;
	else
		call->cause = due == call->generation && due != NO_GENERATION ?
				      PYTHON_THRESHOLD :
				      PYTHON_EXPLICIT;
}

static __always_inline void read_request(const struct hit *hit,
					 struct call *call)
{
	const struct python_layout *layout = hit->layout;
	int generation = (int)function_argument(hit->regs, 1);
	__u32 reason = function_argument(hit->regs, 2);

	call->generation =
		(__u32)generation < GENERATIONS && !layout->state_in_runtime ?
			generation :
			NO_GENERATION;
	call->cause = 0;
	if (!call->trusted)
		return;
	if (!layout->decides_inside) {
		infer_request(hit, call);
		return;
	}
	if (generation == CHOOSE_GENERATION)
		call->generation = layout->ring_bytes || !call->lists_trusted ?
					   NO_GENERATION :
					   generation_due(call, layout);
	if (check(hit, PYTHON_CHECK_ARGUMENTS,
		  reason < PYTHON_EXPLICIT && generation >= CHOOSE_GENERATION &&
			  generation < GENERATIONS))
		call->cause = reason + 1;
}

/* 3.8 passes no generation, so its cause rests on the rule having foreseen
 * it. */
static __always_inline __u8 confirmed_cause(const struct hit *hit,
					    const struct call *call,
					    __u8 generation)
{
	const struct python_layout *layout = hit->layout;

	if (call->generation == generation || call->generation == NO_GENERATION)
		return call->cause;
	if (layout->state_in_runtime)
		return PYTHON_EXPLICIT;
	check(hit, PYTHON_CHECK_ARGUMENTS, false);
	return 0;
}
