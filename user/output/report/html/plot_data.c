#include "output/report/html/plot_data.h"

#include <string.h>
#include <sys/param.h>

#define MOST_COLUMNS 512
#define LOWEST_LEVEL_BITS 5
/* Beyond this, the processes with the shortest pauses lose their sketches. */
#define MOST_BYTES ((size_t)(6 * MIB))
#define ROWS_BETWEEN_WEIGHINGS 8192
#define LARGEST_RATIO 1e18

static const struct sketch empty = { .longest_ns = UNKNOWN,
				     .first_time = UNKNOWN,
				     .last_time = UNKNOWN };

static int level_of(int64_t ns)
{
	uint64_t value = (uint64_t)MAX(ns, 1 << LOWEST_LEVEL_BITS);
	int top = 63 - __builtin_clzll(value);
	int quarter = (int)(value >> (top - 2)) % LEVELS_PER_DOUBLING;

	return MIN((top - LOWEST_LEVEL_BITS) * LEVELS_PER_DOUBLING + quarter,
		   LEVELS - 1);
}

double level_ns(int level)
{
	int top = level / LEVELS_PER_DOUBLING + LOWEST_LEVEL_BITS;
	int64_t quarters = LEVELS_PER_DOUBLING + level % LEVELS_PER_DOUBLING;

	return (double)(quarters << (top - 2));
}

bool column_has_level(const struct column *column, int level)
{
	return column->levels[level / 64] >> level % 64 & 1;
}

static void mark_level(struct column *column, int64_t ns)
{
	int level = level_of(ns);

	column->levels[level / 64] |= UINT64_C(1) << level % 64;
}

static void merge_column(struct column *into, const struct column *from)
{
	if (from->longest_ns > into->longest_ns) {
		into->longest_ns = from->longest_ns;
		into->time = from->time;
	}
	into->since = MIN(into->since, from->since);
	for (size_t i = 0; i < ARRAY_SIZE(into->levels); i++)
		into->levels[i] |= from->levels[i];
}

static int64_t slot_of(const struct series *series, const struct column *column)
{
	return column->time >> series->shift;
}

static void widen_columns(struct series *series)
{
	struct column *last = series->columns.items;

	series->shift++;
	VECTOR_FOREACH(column, &series->columns) {
		if (slot_of(series, column) == slot_of(series, last))
			merge_column(last, column);
		else
			*++last = *column;
	}
	series->columns.count = (size_t)(last - series->columns.items) + 1;
}

/* The first column that is not earlier. Rows mostly come in order. */
static size_t position_of(const struct series *series, int64_t slot)
{
	const struct column *columns = series->columns.items;
	size_t low = 0, high = series->columns.count;

	if (high && slot_of(series, &columns[high - 1]) <= slot)
		low = high - 1;
	while (low < high) {
		size_t middle = (low + high) / 2;

		if (slot_of(series, &columns[middle]) < slot)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static void add_column(struct series *series, const struct column *added)
{
	size_t at, after;
	struct column *place;

	if (added->time < 0 || added->longest_ns < 0)
		return;
	while (series->columns.count == MOST_COLUMNS)
		widen_columns(series);
	at = position_of(series, slot_of(series, added));
	after = series->columns.count - at;
	/* While there is room, even pauses of the same moment are kept
	 * apart. */
	if (series->shift && after &&
	    slot_of(series, &series->columns.items[at]) ==
		    slot_of(series, added)) {
		merge_column(&series->columns.items[at], added);
		return;
	}
	VECTOR_PUSH(&series->columns, *added);
	place = &series->columns.items[at];
	memmove(place + 1, place, after * sizeof(*place));
	*place = *added;
}

static void add_ratio(struct ratios *ratios, double ratio, bool is_estimate)
{
	int64_t value = (int64_t)MIN(ratio + 0.5, LARGEST_RATIO);

	if (!ratios->histogram.count || value < ratios->least)
		ratios->least = value;
	ratios->most = MAX(ratios->most, value);
	ratios->sum += MIN(ratio, LARGEST_RATIO);
	ratios->is_estimate |= is_estimate;
	histogram_add(&ratios->histogram, value);
}

static int64_t known_or_estimated(int64_t known, const struct gc_event *event,
				  const char *estimate)
{
	for (size_t i = 0; known < 0 && i < event->counter_count; i++)
		if (!strcmp(event->counters[i].name, estimate))
			return event->counters[i].value;
	return known;
}

static void add_ratios(struct series *series, const struct gc_event *pause)
{
	double examined = (double)known_or_estimated(pause->examined, pause,
						     "examined_est");
	double collected = (double)known_or_estimated(pause->collected, pause,
						      "collected_est");

	if (examined <= 0 || pause->total_ns < 0)
		return;
	add_ratio(&series->object_time,
		  (double)pause->total_ns * PICOSECONDS_PER_NS / examined,
		  pause->examined < 0);
	if (collected >= 0)
		add_ratio(&series->efficiency,
			  collected * WHOLE_EFFICIENCY / examined,
			  pause->examined < 0 || pause->collected < 0);
}

const struct series *sketch_series(const struct sketch *sketch,
				   const char *name)
{
	VECTOR_FOREACH(series, &sketch->series)
		if (same_string(series->name, name))
			return series;
	return NULL;
}

/* NULL if the sketch has no room for another. */
static struct series *series_for(struct sketch *sketch, const char *name)
{
	const struct series *known = sketch_series(sketch, name);

	if (known)
		return &sketch->series.items[known - sketch->series.items];
	if (sketch->series.count == MOST_SERIES)
		return NULL;
	VECTOR_PUSH(&sketch->series, (struct series){ .name = name });
	return &sketch->series.items[sketch->series.count - 1];
}

static void sketch_free(struct sketch *sketch)
{
	VECTOR_FOREACH(series, &sketch->series) {
		VECTOR_FREE(&series->columns);
		histogram_free(&series->efficiency.histogram);
		histogram_free(&series->object_time.histogram);
	}
	VECTOR_FREE(&sketch->series);
}

static size_t bytes_of(const struct sketch *sketch)
{
	size_t bytes = sizeof(*sketch) +
		       sketch->series.capacity * sizeof(struct series);

	VECTOR_FOREACH(series, &sketch->series)
		bytes += series->columns.capacity * sizeof(struct column) +
			 (series->efficiency.histogram.buckets.capacity +
			  series->object_time.histogram.buckets.capacity) *
				 sizeof(struct bucket);
	return bytes;
}

static void drop_last(struct sketches *sketches)
{
	struct sketch *sketch = sketches->kept.items[--sketches->kept.count];

	index_remove(&sketches->index, sketch);
	sketch_free(sketch);
	free(sketch);
}

static int compare_longest(const void *one, const void *other)
{
	const struct sketch *const *first = one, *const *second = other;

	return ((*first)->longest_ns < (*second)->longest_ns) -
	       ((*first)->longest_ns > (*second)->longest_ns);
}

static void keep_within_bounds(struct sketches *sketches)
{
	size_t bytes = 0;

	VECTOR_FOREACH(sketch, &sketches->kept)
		bytes += bytes_of(*sketch);
	if (bytes <= MOST_BYTES)
		return;
	VECTOR_SORT(&sketches->kept, compare_longest);
	while (bytes > MOST_BYTES / 8 * 7) {
		const struct sketch *last =
			sketches->kept.items[sketches->kept.count - 1];

		bytes -= bytes_of(last);
		sketches->bar_ns = MAX(sketches->bar_ns, last->longest_ns);
		drop_last(sketches);
	}
}

/* NULL if the process has none, and this pause does not earn it one. */
static struct sketch *sketch_for(struct sketches *sketches,
				 const struct process *process, int64_t ns)
{
	struct sketch *sketch;

	if (++sketches->rows % ROWS_BETWEEN_WEIGHINGS == 0)
		keep_within_bounds(sketches);
	sketch = index_find(&sketches->index, &process);
	if (sketch || ns <= sketches->bar_ns)
		return sketch;
	sketch = xcalloc(1, sizeof(*sketch));
	*sketch = empty;
	sketch->process = process;
	index_add(&sketches->index, sketch);
	VECTOR_PUSH(&sketches->kept, sketch);
	return sketch;
}

static void note_time(struct sketch *sketch, int64_t time)
{
	if (time >= 0 && (sketch->first_time < 0 || time < sketch->first_time))
		sketch->first_time = time;
	sketch->last_time = MAX(sketch->last_time, time);
}

/* Returns the series that took them, if any. */
static struct series *add_pauses(struct sketch *sketch, const char *name,
				 const struct column *column, int64_t pauses)
{
	struct series *series;

	note_time(sketch, column->time);
	if (pauses <= 0)
		return NULL;
	sketch->longest_ns = MAX(sketch->longest_ns, column->longest_ns);
	series = series_for(sketch, name);
	if (series) {
		sketch->pauses += MIN(pauses, INT64_MAX - sketch->pauses);
		add_column(series, column);
	}
	return series;
}

void sketches_add_event(struct sketches *sketches, const struct gc_event *event)
{
	const struct process *process = event->process;
	struct sketch *sketch = sketch_for(sketches, process, event->max_ns);
	struct column column = {
		event->time, event->max_ns, event->time, { 0 }
	};
	struct series *series;

	/* A lost pause may be the longest. An omitted one is short, and drawing
	 * it at the time of its row would only mislead. */
	if (event->kind != EVENT_PAUSE && event->kind != EVENT_LOST)
		column.longest_ns = UNKNOWN;
	mark_level(&column, column.longest_ns);
	if (!process->has_written_times)
		add_pauses(&sketches->overall, process->runtime, &column,
			   event->pauses);
	if (!sketch)
		return;
	series = add_pauses(sketch, event->generation, &column, event->pauses);
	if (series && event->kind == EVENT_PAUSE)
		add_ratios(series, event);
}

void sketches_add_snapshot(struct sketches *sketches,
			   const struct snapshot *snapshot)
{
	const struct stats *stats = snapshot->stats;
	struct sketch *sketch =
		sketch_for(sketches, snapshot->process, stats->max_ns);
	int64_t start = MAX(snapshot->time - MAX(snapshot->interval_ns, 0), 0);
	struct column column = { snapshot->time, stats->max_ns, start, { 0 } };

	VECTOR_FOREACH(bucket, &stats->histogram.buckets)
		mark_level(&column, bucket_lower_ns(bucket));
	sketches->overall.has_snapshots = true;
	note_time(&sketches->overall, start);
	add_pauses(&sketches->overall, snapshot->process->runtime, &column,
		   stats->pauses);
	if (!sketch)
		return;
	sketch->has_snapshots = true;
	note_time(sketch, start);
	add_pauses(sketch, stats->generation, &column, stats->pauses);
}

const struct sketch *sketch_of(const struct sketches *sketches,
			       const struct process *process)
{
	const struct sketch *sketch = index_find(&sketches->index, &process);

	return sketch ? sketch : &empty;
}

static int compare_processes(const void *one, const void *other)
{
	const struct process *const *first = one, *const *second = other;

	return (*first > *second) - (*first < *second);
}

void sketches_init(struct sketches *sketches)
{
	*sketches = (struct sketches){ .overall = empty,
				       .index.compare = compare_processes,
				       .bar_ns = INT64_MIN };
}

void sketches_free(struct sketches *sketches)
{
	while (sketches->kept.count)
		drop_last(sketches);
	VECTOR_FREE(&sketches->kept);
	sketch_free(&sketches->overall);
}
