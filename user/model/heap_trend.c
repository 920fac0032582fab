#include "model/heap_trend.h"

#include <sys/param.h>

#include "model/cost.h"

#define SLOTS 32
#define FIRST_SLOT_NS (250 * MILLISECOND)
#define QUARTERS 4
#define MIN_LEVELS 8
#define MIN_STAIRS 3
/* Each quarter's floor must be this much above the one before it, and the last
 * this much above the first. */
#define EACH_RISE 1.02
#define WHOLE_RISE 1.2

/* The lowest level in each slot of time. When the slots run out, neighbours are
 * merged. */
struct floors {
	int64_t start;
	int64_t span_ns;
	int64_t slot_ns;
	int64_t levels;
	int64_t lowest[SLOTS]; /* INT64_MAX for a slot with no level. */
};

/* Resident memory also rises while allocators and caches warm up, so it is
 * watched for longer. */
static const struct {
	const struct counter_def *def;
	int64_t least_span_ns;
	int64_t least_rise;
} measures[HEAP_MEASURES] = {
	[MEASURE_HEAP_BYTES] = { &counter_heap_bytes, 10 * SECOND, 4 * MIB },
	[MEASURE_LIVE_OBJECTS] = { &counter_live_objects, 10 * SECOND, 20000 },
	[MEASURE_RSS_ANON] = { &counter_rss_anon, MINUTE, 16 * MIB },
};

static struct floors *floors_new(int64_t start)
{
	struct floors *floors = xcalloc(1, sizeof(*floors));

	floors->start = start;
	floors->slot_ns = FIRST_SLOT_NS;
	for (size_t i = 0; i < SLOTS; i++)
		floors->lowest[i] = INT64_MAX;
	return floors;
}

static void merge_neighbours(struct floors *floors)
{
	int64_t *lowest = floors->lowest;

	for (size_t i = 0; i < SLOTS; i++)
		lowest[i] = i < SLOTS / 2 ?
				    MIN(lowest[2 * i], lowest[2 * i + 1]) :
				    INT64_MAX;
	floors->slot_ns *= 2;
}

static void add_level(struct floors *floors, int64_t time, int64_t level)
{
	int64_t age = MAX(time - floors->start, 0);
	int64_t *lowest;

	while (age / floors->slot_ns >= SLOTS)
		merge_neighbours(floors);
	lowest = &floors->lowest[age / floors->slot_ns];
	*lowest = MIN(*lowest, level);
	floors->span_ns = MAX(floors->span_ns, age);
	floors->levels++;
}

void heap_history_add(struct heap_history *history, int64_t time,
		      const struct counter *counters, size_t count)
{
	history->tells_bytes |=
		counter_find(counters, count, &counter_allocated) >= 0;
	for (int measure = 0; measure < HEAP_MEASURES; measure++) {
		struct floors **floors = &history->floors[measure];
		int64_t level =
			counter_find(counters, count, measures[measure].def);

		if (level < 0 || time < 0)
			continue;
		if (!*floors)
			*floors = floors_new(time);
		add_level(*floors, time, level);
	}
}

void heap_history_free(struct heap_history *history)
{
	for (int measure = 0; measure < HEAP_MEASURES; measure++)
		free(history->floors[measure]);
	*history = (struct heap_history){ 0 };
}

/* Returns false if a quarter has no level. */
static bool find_quarters(const struct floors *floors, int64_t *quarters)
{
	int64_t used = floors->span_ns / floors->slot_ns + 1;

	for (int64_t quarter = 0; quarter < QUARTERS; quarter++) {
		quarters[quarter] = INT64_MAX;
		for (int64_t i = quarter * used / QUARTERS;
		     i < (quarter + 1) * used / QUARTERS; i++)
			quarters[quarter] =
				MIN(quarters[quarter], floors->lowest[i]);
		if (quarters[quarter] == INT64_MAX)
			return false;
	}
	return true;
}

static bool rose_enough(int64_t first, int64_t last, int64_t least_rise)
{
	return (double)last >= WHOLE_RISE * (double)first &&
	       last - first >= least_rise;
}

static bool keeps_rising(const int64_t *quarters, int64_t least_rise)
{
	for (int i = 1; i < QUARTERS; i++)
		if ((double)quarters[i] < EACH_RISE * (double)quarters[i - 1])
			return false;
	return rose_enough(quarters[0], quarters[QUARTERS - 1], least_rise);
}

/* The median, so that one jump does not set the rate. */
static int64_t usual_step(const int64_t *quarters)
{
	int64_t first = quarters[1] - quarters[0];
	int64_t second = quarters[2] - quarters[1];
	int64_t third = quarters[3] - quarters[2];

	return MAX(MIN(first, second), MIN(MAX(first, second), third));
}

static struct heap_trend trend_by_quarters(const struct heap_history *history,
					   enum heap_measure measure)
{
	const struct floors *floors = history->floors[measure];
	int64_t quarters[QUARTERS];

	if (!floors || floors->levels < MIN_LEVELS ||
	    floors->span_ns < measures[measure].least_span_ns ||
	    !find_quarters(floors, quarters))
		return (struct heap_trend){ TREND_UNKNOWN, .measure = measure };
	return (struct heap_trend){
		.verdict =
			keeps_rising(quarters, measures[measure].least_rise) ?
				TREND_RISING :
				TREND_STEADY,
		.measure = measure,
		.first = quarters[0],
		.last = quarters[QUARTERS - 1],
		.span_ns = floors->span_ns,
		.rise_per_second = (double)usual_step(quarters) * QUARTERS *
				   SECOND / (double)floors->span_ns,
	};
}

/* Whether the heap's levels only ever go up, and by enough. One that equals the
 * last is a repeat of it. The first may be from before the program had loaded,
 * so the rise counts from the second. */
static bool find_stairs(const struct floors *floors, struct heap_trend *trend)
{
	int64_t stairs = 0, first_slot = 0;

	for (int64_t slot = 0; slot < SLOTS; slot++) {
		int64_t level = floors->lowest[slot];

		if (level == INT64_MAX || (stairs && level == trend->last))
			continue;
		if ((double)level < EACH_RISE * (double)trend->last)
			return false;
		if (++stairs == 2) {
			trend->first = level;
			first_slot = slot;
		}
		trend->last = level;
		trend->span_ns = (slot - first_slot) * floors->slot_ns;
	}
	if (stairs < MIN_STAIRS ||
	    !rose_enough(trend->first, trend->last,
			 measures[MEASURE_HEAP_BYTES].least_rise))
		return false;
	trend->rise_per_second = (double)(trend->last - trend->first) * SECOND /
				 (double)trend->span_ns;
	return true;
}

/* A heap that grows is collected ever more seldom, so a leak can leave too few
 * levels for the quarters. A few will do if resident memory bears them out. */
struct heap_trend heap_trend_by(const struct heap_history *history,
				enum heap_measure measure)
{
	struct heap_trend trend = trend_by_quarters(history, measure);
	struct heap_trend stairs = { TREND_RISING, .measure = measure };

	if (measure == MEASURE_HEAP_BYTES && trend.verdict != TREND_RISING &&
	    history->floors[measure] &&
	    find_stairs(history->floors[measure], &stairs) &&
	    trend_by_quarters(history, MEASURE_RSS_ANON).verdict ==
		    TREND_RISING)
		return stairs;
	return trend;
}

struct heap_trend heap_trend_of(const struct heap_history *history)
{
	struct heap_trend objects, resident;

	if (history->floors[MEASURE_HEAP_BYTES] || history->tells_bytes)
		return heap_trend_by(history, MEASURE_HEAP_BYTES);
	objects = heap_trend_by(history, MEASURE_LIVE_OBJECTS);
	resident = heap_trend_by(history, MEASURE_RSS_ANON);
	return resident.verdict > objects.verdict ? resident : objects;
}
