/* Whether a process's memory keeps rising. A heap goes up and down with its
 * collections, so only its floor tells: the lowest level in a stretch of time.
 */
#pragma once

#include "model/counters.h"

/* The most telling comes first. */
enum heap_measure {
	MEASURE_HEAP_BYTES,
	MEASURE_LIVE_OBJECTS,
	MEASURE_RSS_ANON,
	HEAP_MEASURES
};

/* The floors of each measure over the whole run, in constant memory. All zeroes
 * is empty. */
struct heap_history {
	struct floors *floors[HEAP_MEASURES];
	/* It counts the bytes that it allocates, so it will tell its level too.
	 * Until then its resident memory grows with garbage alone. */
	bool tells_bytes;
};

/* Notes any levels among the counters. `time` is since 1970. */
void heap_history_add(struct heap_history *history, int64_t time,
		      const struct counter *counters, size_t count);
void heap_history_free(struct heap_history *history);

enum trend_verdict {
	TREND_UNKNOWN, /* Too few levels, or over too short a time. */
	TREND_STEADY,  /* Or falling, or rising only for a while. */
	TREND_RISING,
};

struct heap_trend {
	enum trend_verdict verdict;
	enum heap_measure measure;
	/* The floors in the first and the last quarter of the span. */
	int64_t first;
	int64_t last;
	int64_t span_ns;
	double rise_per_second;
};

struct heap_trend heap_trend_by(const struct heap_history *history,
				enum heap_measure measure);
/* By the runtime's heap in bytes, if it tells that. Otherwise a count of
 * objects can miss a leak of strings or buffers, so resident memory is asked
 * too. */
struct heap_trend heap_trend_of(const struct heap_history *history);
