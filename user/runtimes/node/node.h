/* What the parts of Node.js's locator share. */
#pragma once

#include "bpf/runtimes/node/abi.h"
#include "runtimes/runtime.h"

/* How the format starts that --trace-gc has for incremental marking. */
#define NODE_LOG_TEXT " (+ %.1f ms in %d steps since start of marking"
#define NODE_CAUSES 35
/* From this share of its limit, V8 gives up if collecting frees little. */
#define NODE_USABLE_PERCENT 80

/* V8's routines. Each is NULL if it was not found. */
struct node_routines {
	const struct routine *start; /* GCTracer::StartObservablePause */
	const struct routine *stop;  /* GCTracer::StopObservablePause */
	const struct routine *print; /* GCTracer::Print */
	const struct routine *step;  /* IncrementalMarking::Step */
};

/* By its mangled name up to the parameters. NULL if there is no such symbol. */
const struct routine *node_named(struct binary *binary, const char *prefix);
struct node_routines node_find_routines(struct binary *binary);

extern const char *const node_causes[NODE_CAUSES];

/* Leaves the layout alone unless it finds how this file numbers its reasons. */
void node_read_reasons(struct binary *binary, const struct routine *print,
		       struct node_layout *layout);

/* count.c */
bool node_plan_count(struct binary *binary, struct plan *plan);
read_count_fn node_read_count;

/* heap.c. What it does not find is left 0. */
struct node_heap_layout node_find_heap(struct binary *binary);

/* measure.c */
extern const struct counter_def node_thread_cpu, node_semi_space,
	node_old_space;
void node_note_state(const void *state, void *memo, counter_list *sample);

/* advice.c */
void node_advise(const struct process *process, advice_list *list);
