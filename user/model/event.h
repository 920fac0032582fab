/* What a source reports. Every statistic and every format is made from
 * these. */
#pragma once

#include "model/counters.h"

/* For any number that is not known. A name that is not known is NULL. */
#define UNKNOWN INT64_C(-1)

enum event_kind {
	EVENT_ATTACH, /* Tracing begins, or the description changed. */
	EVENT_PAUSE,
	EVENT_LOST,	  /* Stands for pauses that could not be passed on. */
	EVENT_OMITTED,	  /* Stands for pauses under the minimum length. */
	EVENT_SAMPLE,	  /* Counters that belong to no pause. */
	EVENT_UNFINISHED, /* A pause whose end was never seen. */
	EVENT_DETACH,
};

struct process;

struct gc_event {
	enum event_kind kind;
	struct process *process;
	int64_t time;  /* Since 1970. For a pause, its start. */
	int64_t clock; /* The same moment on a clock that is never stepped. */
	int64_t tid;
	/* Names must outlive the run's totals. */
	const char *generation;
	const char *phase;
	const char *cause;
	const char
		*where; /* The program's own text; good for this call only. */
	int64_t collection;
	int64_t collections;
	int64_t pauses;
	int64_t total_ns; /* Of all its pauses; for an unfinished one, so
			   * far. */
	int64_t max_ns;
	int64_t cpu_ns;
	int64_t examined;
	int64_t collected;
	int64_t uncollectable;
	int64_t heap_bytes;
	const struct counter *counters;
	size_t counter_count;
};

/* An event in which nothing is known yet. */
struct gc_event gc_event_new(enum event_kind kind, struct process *process,
			     int64_t time, int64_t clock);
const char *gc_event_name(enum event_kind kind);
