/* What each process did in the last intervals: the window. */
#pragma once

#include "model/audit.h"
#include "output/sink.h"

#define WINDOW_INTERVALS 60
#define LONGEST_PER_INTERVAL 3
/* Processes that have ended stay so long, and no more than so many. */
#define ENDED_STAY_INTERVALS 15
#define MAX_ENDED 100

/* One interval of one process. */
struct slice {
	stats_list generations;
	int64_t observed_ns;
	int64_t gc_cpu_ns; /* These three may be UNKNOWN. */
	int64_t process_cpu_ns;
	int64_t stall_ns;
	int64_t peak_ns; /* Its longest pause, even one in progress. */
	struct long_pause longest[LONGEST_PER_INTERVAL]; /* Longest first. */
};

struct track {
	const struct process *process; /* Only a key. NULL once it has ended. */
	int64_t serial;		       /* From 1. Unlike a pid, never reused. */
	int64_t pid;
	const char *runtime;
	char *version;
	char *command;
	char *name;	       /* Its workload. */
	char *owner;	       /* Its pod, container or unit. */
	int64_t open_pause_ns; /* UNKNOWN unless a long one is in progress. */
	int intervals_since_end;
	enum audit_verdict audit;
	int64_t heap_bytes; /* After GC if that is known, else resident. */
	char *heap_line;    /* These two as in the summary. */
	char *settings_line;

	struct slice *slices[WINDOW_INTERVALS]; /* Latest first; may be NULL. */
	struct slice *filling;
	/* Of the window: counts, total, extremes and histogram. */
	struct stats recent;
};

/* All zeroes is empty. */
struct history {
	VECTOR(struct track *) tracks;
	void *by_process;
	int64_t last_serial;
	int64_t pinned; /* The serial of one that stays though it has ended. */
	int64_t changes;
	int64_t time;			    /* The window's end, since 1970. */
	int64_t ends[WINDOW_INTERVALS + 1]; /* Into the run; latest first. */
};

struct sink *history_sink_new(struct history *history);
int64_t history_window_ns(const struct history *history);
/* The copy is for reading, and is not fed. */
void history_copy(struct history *copy, const struct history *history);
void history_free(struct history *history);
