/* One runtime in one process, with what has been counted for it. */
#pragma once

#include <sys/queue.h>

#include "model/breakdown.h"
#include "model/stats.h"

/* What happened in an interval, or in the whole run. */
struct period {
	stats_list generations;
	counter_list sampled; /* Counters that belong to no generation. */
	int64_t observed_ns;
};

struct process {
	/* The source fills these. */
	int64_t pid;
	int64_t started; /* Since 1970. */
	const char *host;
	const char *runtime;
	const char *method;
	char *version;
	char *container;
	char *command;
	int64_t rss_bytes;
	/* A pause that has begun and not ended; UNKNOWN if there is none. */
	int64_t open_pause_ns;
	const char *open_pause_generation;

	/* The aggregate keeps these. */
	TAILQ_ENTRY(process) link;
	bool attached;
	bool detached;
	int64_t observed_until; /* Counted up to here, on the event clock. */
	struct period interval;
	struct period run; /* Closed intervals only. */
	int64_t longest_ns;
	breakdown phases; /* Of the whole run's pauses, bar the lost. */
};

TAILQ_HEAD(process_list, process);

struct process *process_new(void);
void process_free(struct process *process);

void period_merge(struct period *into, const struct period *from);
void period_free(struct period *period);
int64_t period_paused_ns(const struct period *period);
/* Those of all generations and the sampled ones, in a list to free. */
counter_list period_counters(const struct period *period);
