/* Go's counters and settings, and the advice that rests on them. */
#pragma once

#include "runtimes/go/figures.h"
#include "runtimes/runtime.h"

/* A counter cannot be negative, so these stand for "off". */
#define GOGC_OFF (INT64_C(1) << 31)
#define GOMEMLIMIT_OFF 0
/* At GOGC=100 no cycle is set off by a smaller heap. It scales with GOGC. */
#define GO_LEAST_HEAP_GOAL (4 * MIB)

extern const struct counter_def go_counters[GO_COUNTERS], go_parts[GO_PARTS];
extern const struct counter_def go_gogc, go_memory_limit, go_maxprocs;

void go_measure(const struct measure_query *query, counter_list *sample);
void go_note_pause(const struct gc_event *pause, void *memo,
		   counter_list *sample);
void go_advise(const struct process *process, advice_list *list);
