/* What a source reports. Every statistic and every format is made from
 * these. */
#pragma once

#include "model/counters.h"

/* For any number that is not known. A name that is not known is NULL. */
#define UNKNOWN INT64_C(-1)

enum event_kind {
	EVENT_ATTACH, /* Tracing begins, or the description changed. */
	EVENT_PAUSE,
	EVENT_LOST,    /* Stands for pauses that could not be passed on. */
	EVENT_OMITTED, /* Stands for pauses under the minimum length. */
	/* For a sampled process: its collections, and the time of the pauses
	 * that were too short to be seen singly. It counts no pauses. */
	EVENT_ESTIMATE,
	EVENT_SAMPLE,	  /* Counters that belong to no pause. */
	EVENT_UNFINISHED, /* A pause whose end was never seen. */
	EVENT_DETACH,
};

/* Go names several frames for one address, where it has inlined calls. */
#define MAX_NAMED_FRAMES 1024
/* What stands for a frame that has no name, and for outer ones left out. */
#define FRAME_UNKNOWN "(unknown)"
#define FRAME_CUT "(cut)"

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
	/* These are the program's own text, and good for this call only. */
	const char *where;	   /* The innermost frame. */
	const char *const *frames; /* All of them, the outermost first. */
	size_t depth;
	/* The innermost of the application's own code, or else `where`. */
	const char *origin;
	const char *type; /* Of the garbage that a sample counts. */
	int64_t collection;
	int64_t collections; /* UNKNOWN if sampling cannot count them. */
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
/* Whether it adds to the totals of a generation. */
bool gc_event_is_counted(const struct gc_event *event);

bool frame_is_a_mark(const char *frame);
void frames_reverse(const char **frames, size_t depth);
