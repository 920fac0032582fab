#include "output/report/html/plot_data.h"

#include <string.h>
#include <sys/param.h>

#define MAX_COLUMNS 512
#define LOWEST_LEVEL_BITS 5
/* Beyond this, the processes with the shortest pauses lose their plots. */
#define MAX_BYTES ((size_t)(6 * MIB))
#define ROWS_BETWEEN_WEIGHINGS 8192
#define LARGEST_RATIO 1e18

static const struct plot_data empty = { .longest_ns = UNKNOWN,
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
	while (series->columns.count == MAX_COLUMNS)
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
				  const struct counter_def *estimate)
{
	return known >= 0 ? known :
			    counter_find(event->counters, event->counter_count,
					 estimate);
}

static void add_ratios(struct series *series, const struct gc_event *pause)
{
	double examined = (double)known_or_estimated(pause->examined, pause,
						     &counter_examined_est);
	double collected = (double)known_or_estimated(pause->collected, pause,
						      &counter_collected_est);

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

const struct series *plot_data_series(const struct plot_data *data,
				      const char *name)
{
	VECTOR_FOREACH(series, &data->series)
		if (same_string(series->name, name))
			return series;
	return NULL;
}

/* NULL if the plot has no room for another. */
static struct series *series_for(struct plot_data *data, const char *name)
{
	const struct series *known = plot_data_series(data, name);

	if (known)
		return &data->series.items[known - data->series.items];
	if (data->series.count == MAX_SERIES)
		return NULL;
	VECTOR_PUSH(&data->series, (struct series){ .name = name });
	return &data->series.items[data->series.count - 1];
}

static void plot_data_free(struct plot_data *data)
{
	VECTOR_FOREACH(series, &data->series) {
		VECTOR_FREE(&series->columns);
		histogram_free(&series->efficiency.histogram);
		histogram_free(&series->object_time.histogram);
	}
	VECTOR_FREE(&data->series);
}

static size_t bytes_of(const struct plot_data *data)
{
	size_t bytes =
		sizeof(*data) + data->series.capacity * sizeof(struct series);

	VECTOR_FOREACH(series, &data->series)
		bytes += series->columns.capacity * sizeof(struct column) +
			 (series->efficiency.histogram.buckets.capacity +
			  series->object_time.histogram.buckets.capacity) *
				 sizeof(struct bucket);
	return bytes;
}

static void drop_last(struct plot_store *store)
{
	struct plot_data *data = store->kept.items[--store->kept.count];

	index_remove(&store->index, data);
	plot_data_free(data);
	free(data);
}

static int compare_longest(const void *one, const void *other)
{
	const struct plot_data *const *first = one, *const *second = other;

	return ((*first)->longest_ns < (*second)->longest_ns) -
	       ((*first)->longest_ns > (*second)->longest_ns);
}

static void keep_within_bounds(struct plot_store *store)
{
	size_t bytes = 0;

	VECTOR_FOREACH(data, &store->kept)
		bytes += bytes_of(*data);
	if (bytes <= MAX_BYTES)
		return;
	VECTOR_SORT(&store->kept, compare_longest);
	while (bytes > MAX_BYTES / 8 * 7) {
		const struct plot_data *last =
			store->kept.items[store->kept.count - 1];

		bytes -= bytes_of(last);
		store->bar_ns = MAX(store->bar_ns, last->longest_ns);
		drop_last(store);
	}
}

/* NULL if the process has none, and this pause does not earn it one. */
static struct plot_data *plot_data_for(struct plot_store *store,
				       const struct process *process,
				       int64_t ns)
{
	struct plot_data *data;

	if (++store->rows % ROWS_BETWEEN_WEIGHINGS == 0)
		keep_within_bounds(store);
	data = index_find(&store->index, &process);
	if (data || ns <= store->bar_ns)
		return data;
	data = xcalloc(1, sizeof(*data));
	*data = empty;
	data->process = process;
	index_add(&store->index, data);
	VECTOR_PUSH(&store->kept, data);
	return data;
}

static void note_time(struct plot_data *data, int64_t time)
{
	if (time >= 0 && (data->first_time < 0 || time < data->first_time))
		data->first_time = time;
	data->last_time = MAX(data->last_time, time);
}

/* Returns the series that took them, if any. */
static struct series *add_pauses(struct plot_data *data, const char *name,
				 const struct column *column, int64_t pauses)
{
	struct series *series;

	note_time(data, column->time);
	if (pauses <= 0)
		return NULL;
	data->longest_ns = MAX(data->longest_ns, column->longest_ns);
	series = series_for(data, name);
	if (series) {
		data->pauses += MIN(pauses, INT64_MAX - data->pauses);
		add_column(series, column);
	}
	return series;
}

void plot_store_add_event(struct plot_store *store,
			  const struct gc_event *event)
{
	const struct process *process = event->process;
	struct plot_data *data = plot_data_for(store, process, event->max_ns);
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
		add_pauses(&store->overall, process->runtime, &column,
			   event->pauses);
	if (!data)
		return;
	series = add_pauses(data, event->generation, &column, event->pauses);
	if (series && event->kind == EVENT_PAUSE)
		add_ratios(series, event);
}

void plot_store_add_snapshot(struct plot_store *store,
			     const struct snapshot *snapshot)
{
	const struct stats *stats = snapshot->stats;
	struct plot_data *data =
		plot_data_for(store, snapshot->process, stats->max_ns);
	int64_t start = MAX(snapshot->time - MAX(snapshot->interval_ns, 0), 0);
	struct column column = { snapshot->time, stats->max_ns, start, { 0 } };

	VECTOR_FOREACH(bucket, &stats->histogram.buckets)
		mark_level(&column, bucket_lower_ns(bucket));
	store->overall.has_snapshots = true;
	note_time(&store->overall, start);
	add_pauses(&store->overall, snapshot->process->runtime, &column,
		   stats->pauses);
	if (!data)
		return;
	data->has_snapshots = true;
	note_time(data, start);
	add_pauses(data, stats->generation, &column, stats->pauses);
}

const struct plot_data *plot_data_of(const struct plot_store *store,
				     const struct process *process)
{
	const struct plot_data *data = index_find(&store->index, &process);

	return data ? data : &empty;
}

void plot_store_init(struct plot_store *store)
{
	*store = (struct plot_store){ .overall = empty,
				      .index.compare = index_compare_addresses,
				      .bar_ns = INT64_MIN };
}

void plot_store_free(struct plot_store *store)
{
	while (store->kept.count)
		drop_last(store);
	VECTOR_FREE(&store->kept);
	plot_data_free(&store->overall);
}
