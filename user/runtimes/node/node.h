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
struct node_count_layout {
	uint64_t heap;	  /* In an isolate, like the next three. */
	uint64_t entries; /* Points to the latest record of a thread's entry. */
	uint64_t gc_state; /* These two are for samples, and may be 0. */
	uint64_t vm_state;
	uint64_t count; /* In the heap. */
};

/* Gives the offset that an instruction reveals, or 0. */
typedef int64_t offset_fn(const struct routine *routine,
			  const struct instruction *instruction);

/* 0 unless the routine, which may be NULL, reveals exactly one offset. */
uint64_t node_only_offset(const struct routine *routine, offset_fn *reveal);
bool node_plan_count(struct binary *binary, struct plan *plan);
read_count_fn node_read_count;

/* samples.c */
void node_find_states(struct binary *binary, struct node_count_layout *layout);
bool node_can_be_sampled(const struct plan *plan);
bool node_locate(const struct count_query *query, const struct own_count *count,
		 struct watch *watch);

/* heap.c. What it does not find is left 0. */
struct node_heap_layout node_find_heap(struct binary *binary);

/* measure.c */
extern const struct counter_def node_thread_cpu, node_semi_space,
	node_old_space;
void node_note_state(const void *state, void *memo, counter_list *sample);

/* advice.c */
void node_advise(const struct process *process, advice_list *list);
