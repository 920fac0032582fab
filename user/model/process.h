/* One runtime in one process, with what has been counted for it. */
#pragma once

#include <sys/queue.h>

#include "base/units.h"
#include "model/attributes.h"
#include "model/breakdown.h"
#include "model/garbage.h"
#include "model/heap_trend.h"
#include "model/stats.h"

/* What happened in an interval, or in the whole run. */
struct period {
	stats_list generations;
	counter_list sampled; /* Counters that belong to no generation. */
	int64_t observed_ns;
};

#define LONGEST_KEPT 5
#define BRIEF_LIFE SECOND
/* Samples find a pause of this length at any usual rate of ticks. */
#define ALWAYS_SAMPLED_NS (30 * MILLISECOND)

struct long_pause {
	int64_t ns;
	int64_t time;
	int64_t pid;
	/* The time is not its start, but the end of the interval that had
	 * it. */
	bool is_approximate;
	const char *generation;
	const char *phase;
	const char *cause;
	char *where;
	char *origin; /* NULL where it would be the same. */
};

/* The times from the start of one collection to that of the next. */
struct collection_gaps {
	const char *generation;
	int64_t last_start;
	int64_t starts;
	int64_t count;
	int64_t total_ns;
	int64_t min_ns;
	int64_t max_ns;
};

/* What single pauses tell. Those that were lost or omitted, or that come from
 * snapshots, are only among the longest. */
struct pause_details {
	breakdown phases; /* Like the causes, by generation. */
	breakdown causes;
	breakdown places;
	breakdown origins;
	garbage_list garbage;
	VECTOR(struct long_pause) longest; /* The longest first. */
	VECTOR(struct collection_gaps) gaps_by_generation;
	/* How long the longest pause whose end was not seen had lasted. Known
	 * only for saved files. */
	int64_t unfinished_ns;
};

struct process {
	/* The source fills these. */
	int64_t pid;
	int64_t parent;
	int64_t started; /* Since 1970. */
	const char *host;
	const char *runtime;
	const char *method;
	char *version;
	char *command;
	struct attributes attributes;
	int64_t rss_bytes;
	/* Its times are a log's, which has no year and no zone. They are kept
	 * as if they were UTC. */
	bool has_written_times;
	/* It started and ended within a second, as helpers such as runc do. */
	bool was_brief;
	bool is_seen_from_start; /* Known only for saved files. */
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
	/* UNKNOWN while it is idle. 0 if samples have caught no long pause. */
	int64_t longest_ns;
	int64_t rank;		      /* Among those that have ended. */
	struct pause_details details; /* Of the whole run, like the rest. */
	struct heap_history heap;
	int64_t first_time;	 /* When its first pause began, since 1970. */
	const struct pool *pool; /* Its fellow workers: see pool.h. */
};

TAILQ_HEAD(process_list, process);

struct process *process_new(void);
void process_free(struct process *process);

/* Never NULL. */
const char *process_workload(const struct process *process);
bool process_is_sampled(const struct process *process);
/* Its longest pause. UNKNOWN if it has had none, or none that samples caught.
 */
int64_t process_longest_known(const struct process *process);
bool process_is_idle(const struct process *process);
/* A brief process that never paused is of no interest to anybody. */
bool process_is_idle_one_shot(const struct process *process);

/* Notes the details of a pause, or of a stand-in for several. */
void process_note(struct process *process, const struct gc_event *event);
/* Notes the heap's levels among the counters of a sample or a snapshot. */
void process_note_levels(struct process *process, int64_t time,
			 const struct counter *counters, size_t count);
/* The mean time between a generation's collections, and its range. Where some
 * were not seen singly, the mean comes from their rate, without a range. */
struct collection_gaps process_collection_gaps(const struct process *process,
					       const struct stats *stats);
/* Adds all but the times between collections. */
void pause_details_merge(struct pause_details *into,
			 const struct pause_details *from);
/* A moment in its life, for people: local time with its zone, or as its log has
 * it. */
struct label process_time_label(const struct process *process, int64_t time);

void period_merge(struct period *into, const struct period *from);
void period_free(struct period *period);
int64_t period_paused_ns(const struct period *period);
/* Those of all generations and the sampled ones, in a list to free. */
counter_list period_counters(const struct period *period);
/* The same, without those that outputs for people put into words. */
counter_list period_counters_to_list(const struct period *period);
