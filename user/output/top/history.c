#include "output/top/history.h"

#include <search.h>
#include <sys/param.h>

#include "output/text/cost_text.h"
#include "output/text/terminal.h"

struct history_sink {
	struct sink sink;
	struct history *history;
};

static void slice_free(struct slice *slice)
{
	if (!slice)
		return;
	stats_list_free(&slice->generations);
	for (int i = 0; i < LONGEST_PER_INTERVAL; i++)
		free(slice->longest[i].where);
	free(slice);
}

static void track_free(struct track *track)
{
	for (int age = 0; age < WINDOW_INTERVALS; age++)
		slice_free(track->slices[age]);
	slice_free(track->filling);
	stats_free(&track->recent);
	free(track->version);
	free(track->command);
	free(track->name);
	free(track->owner);
	free(track->heap_line);
	free(track->settings_line);
	free(track);
}

static int compare_processes(const void *one, const void *other)
{
	uintptr_t left = (uintptr_t)((const struct track *)one)->process;
	uintptr_t right = (uintptr_t)((const struct track *)other)->process;

	return (left > right) - (left < right);
}

static void describe(struct track *track, const struct process *process)
{
	track->pid = process->pid;
	track->runtime = process->runtime;
	track->audit = audit_result_of(process).verdict;
	string_replace(&track->version, process->version);
	string_replace(&track->owner,
		       process->attributes.values[ATTRIBUTE_POD] ?:
			       attributes_owner(&process->attributes));
	string_replace(&track->command, process->command);
	string_replace(&track->name, process_workload(process));
}

static struct track *track_of(struct history *history,
			      const struct process *process)
{
	struct track key, *track, **found;

	key.process = process;
	found = tfind(&key, &history->by_process, compare_processes);
	if (found)
		return *found;
	track = xcalloc(1, sizeof(*track));
	track->process = process;
	track->serial = ++history->last_serial;
	track->open_pause_ns = UNKNOWN;
	track->heap_bytes = UNKNOWN;
	track->recent = stats_new(NULL);
	describe(track, process);
	if (!tsearch(track, &history->by_process, compare_processes))
		abort();
	VECTOR_PUSH(&history->tracks, track);
	history->changes++;
	return track;
}

static struct slice *filling_of(struct track *track)
{
	if (!track->filling)
		track->filling = xcalloc(1, sizeof(*track->filling));
	return track->filling;
}

static void note_if_long(struct slice *slice, const struct gc_event *pause)
{
	struct long_pause *longest = slice->longest;
	int at = LONGEST_PER_INTERVAL - 1;

	if (pause->total_ns <= longest[at].ns)
		return;
	free(longest[at].where);
	for (; at && longest[at - 1].ns < pause->total_ns; at--)
		longest[at] = longest[at - 1];
	longest[at] = (struct long_pause){
		.ns = pause->total_ns,
		.time = pause->time,
		.generation = pause->generation,
		.cause = pause->cause,
		.where = pause->origin ? xstrdup(pause->origin) : NULL,
	};
}

static struct history *history_of(struct sink *sink)
{
	return CONTAINER_OF(sink, struct history_sink, sink)->history;
}

static void on_event(struct sink *sink, const struct gc_event *event)
{
	struct history *history = history_of(sink);

	if (event->kind == EVENT_ATTACH)
		describe(track_of(history, event->process), event->process);
	if (event->kind == EVENT_PAUSE)
		note_if_long(filling_of(track_of(history, event->process)),
			     event);
}

/* The whole must hold the part. Emptied buckets go. */
static void take_out(struct histogram *whole, const struct histogram *part)
{
	size_t kept = 0, next = 0;

	VECTOR_FOREACH(bucket, &whole->buckets) {
		if (next < part->buckets.count &&
		    part->buckets.items[next].number == bucket->number)
			bucket->count -= part->buckets.items[next++].count;
		if (bucket->count)
			whole->buckets.items[kept++] = *bucket;
	}
	whole->buckets.count = kept;
	whole->count -= part->count;
}

/* The histogram is kept as it slides: merging it anew would cost too much. */
static void add_up(struct track *track)
{
	struct stats sum = stats_new(NULL);

	for (int age = 0; age < WINDOW_INTERVALS; age++) {
		if (!track->slices[age])
			continue;
		VECTOR_FOREACH(stats, &track->slices[age]->generations) {
			struct stats numbers = *stats;

			numbers.histogram = (struct histogram){ 0 };
			stats_merge(&sum, &numbers);
		}
	}
	sum.histogram = track->recent.histogram;
	track->recent = sum;
}

static void slide(struct track *track)
{
	struct slice *oldest = track->slices[WINDOW_INTERVALS - 1];
	struct histogram *histogram = &track->recent.histogram;

	if (oldest)
		VECTOR_FOREACH(stats, &oldest->generations)
			take_out(histogram, &stats->histogram);
	slice_free(oldest);
	for (int age = WINDOW_INTERVALS - 1; age; age--)
		track->slices[age] = track->slices[age - 1];
	track->slices[0] = track->filling;
	track->filling = NULL;
	if (track->slices[0])
		VECTOR_FOREACH(stats, &track->slices[0]->generations)
			histogram_merge(histogram, &stats->histogram);
	add_up(track);
}

/* The copy has no counters, which the view does not show, and no spare room. */
static void copy_generations(stats_list *copy, const stats_list *list)
{
	if (!list->count)
		return;
	copy->items = xcalloc(list->count, sizeof(*copy->items));
	copy->capacity = list->count;
	VECTOR_FOREACH(stats, list) {
		struct stats *entry = &copy->items[copy->count++];

		*entry = stats_new(stats->generation);
		stats_merge(entry, stats);
		VECTOR_FREE(&entry->counters);
	}
}

static void replace_line(char **line, enum cost_line which,
			 const struct process *process)
{
	struct text words = { 0 };

	cost_add_line(&words, which, process);
	string_replace(line, words.length ? words.data : NULL);
	text_free(&words);
}

static void note_costs(struct track *track, struct slice *slice,
		       const struct process *process)
{
	struct gc_cost latest = cost_of(&process->interval);
	struct process whole = *process;
	struct gc_cost cost;

	slice->gc_cpu_ns = latest.gc_cpu_ns;
	slice->process_cpu_ns = latest.process_cpu_ns;
	slice->stall_ns = latest.stall_ns;
	if (!process->interval.sampled.count)
		return;
	/* The run does not hold this interval yet. */
	whole.run =
		(struct period){ .sampled = period_counters(&process->run),
				 .observed_ns = process->run.observed_ns +
						process->interval.observed_ns };
	counters_add(&whole.run.sampled, process->interval.sampled.items,
		     process->interval.sampled.count);
	cost = cost_of(&whole.run);
	track->heap_bytes = cost.heap_bytes != UNKNOWN ? cost.heap_bytes :
							 cost.rss_anon_bytes;
	replace_line(&track->heap_line, COST_LINE_HEAP, &whole);
	replace_line(&track->settings_line, COST_LINE_SETTINGS, &whole);
	period_free(&whole.run);
}

static void close_slice(struct history *history, const struct process *process)
{
	struct track *track = track_of(history, process);
	struct slice *slice = filling_of(track);
	bool is_paused = !process->detached &&
			 process->open_pause_ns >= OPEN_PAUSE_SHOWN_FROM;

	describe(track, process);
	track->open_pause_ns = is_paused ? process->open_pause_ns : UNKNOWN;
	copy_generations(&slice->generations, &process->interval.generations);
	slice->observed_ns = process->interval.observed_ns;
	note_costs(track, slice, process);
	slice->peak_ns = track->open_pause_ns;
	VECTOR_FOREACH(stats, &slice->generations)
		slice->peak_ns = MAX(slice->peak_ns, stats->max_ns);
	if (process->detached) {
		tdelete(track, &history->by_process, compare_processes);
		track->process = NULL;
	}
}

static int longest_first(const void *one, const void *other)
{
	int64_t left = (*(struct track *const *)one)->recent.max_ns;
	int64_t right = (*(struct track *const *)other)->recent.max_ns;

	return (left < right) - (left > right);
}

static bool lingers(struct track *track, int *ended)
{
	return track->intervals_since_end++ < ENDED_STAY_INTERVALS &&
	       (stats_has_activity(&track->recent) ||
		track->audit == AUDIT_DIFFERS) &&
	       ++*ended <= MAX_ENDED;
}

static void drop_the_faded(struct history *history)
{
	size_t kept = 0;
	int ended = 0;

	VECTOR_SORT(&history->tracks, longest_first);
	VECTOR_FOREACH(track, &history->tracks)
		if ((*track)->process || (*track)->serial == history->pinned ||
		    lingers(*track, &ended))
			history->tracks.items[kept++] = *track;
		else
			track_free(*track);
	history->tracks.count = kept;
}

static void on_interval(struct sink *sink, const struct interval_end *end)
{
	struct history *history = history_of(sink);
	const struct process *process;

	TAILQ_FOREACH(process, end->processes, link)
		close_slice(history, process);
	VECTOR_FOREACH(track, &history->tracks)
		slide(*track);
	drop_the_faded(history);
	memmove(history->ends + 1, history->ends,
		WINDOW_INTERVALS * sizeof(*history->ends));
	history->ends[0] = end->run_ns;
	history->time = end->time;
	history->changes++;
}

/* Its longest pause in the window, or in the slice that is being filled. */
static int64_t peak_of(const struct track *track)
{
	return MAX(track->recent.max_ns,
		   track->filling ? track->filling->peak_ns : UNKNOWN);
}

static int highest_peak_first(const void *one, const void *other)
{
	int64_t left = peak_of(*(struct track *const *)one);
	int64_t right = peak_of(*(struct track *const *)other);

	return (left < right) - (left > right);
}

/* The window does not move. Of the processes that have ended in this interval,
 * only those stay that its end could keep: the ones with the longest pauses. */
static void on_early_interval(struct sink *sink, const struct interval_end *end)
{
	struct history *history = history_of(sink);
	const struct process *process;
	size_t kept = 0;
	int ended = 0;

	TAILQ_FOREACH(process, end->processes, link)
		close_slice(history, process);
	VECTOR_SORT(&history->tracks, highest_peak_first);
	VECTOR_FOREACH(track, &history->tracks)
		if ((*track)->process || (*track)->intervals_since_end ||
		    (*track)->serial == history->pinned || ++ended <= MAX_ENDED)
			history->tracks.items[kept++] = *track;
		else
			track_free(*track);
	history->tracks.count = kept;
	history->changes++;
}

struct sink *history_sink_new(struct history *history)
{
	struct history_sink *feed = xcalloc(1, sizeof(*feed));

	feed->sink = (struct sink){ .event = on_event,
				    .interval = on_interval,
				    .early_interval = on_early_interval };
	feed->history = history;
	return &feed->sink;
}

int64_t history_window_ns(const struct history *history)
{
	return history->ends[0] - history->ends[WINDOW_INTERVALS];
}

static char *copy_string(const char *string)
{
	return string ? xstrdup(string) : NULL;
}

static struct slice *copy_slice(const struct slice *slice)
{
	struct slice *copy = xcalloc(1, sizeof(*copy));

	*copy = *slice;
	copy->generations = (stats_list){ 0 };
	copy_generations(&copy->generations, &slice->generations);
	for (int i = 0; i < LONGEST_PER_INTERVAL; i++)
		copy->longest[i].where = copy_string(slice->longest[i].where);
	return copy;
}

static struct track *copy_track(const struct track *track)
{
	struct track *copy = xcalloc(1, sizeof(*copy));

	*copy = *track;
	copy->version = copy_string(track->version);
	copy->command = copy_string(track->command);
	copy->name = copy_string(track->name);
	copy->owner = copy_string(track->owner);
	copy->heap_line = copy_string(track->heap_line);
	copy->settings_line = copy_string(track->settings_line);
	copy->filling = NULL;
	copy->recent = stats_new(NULL);
	stats_merge(&copy->recent, &track->recent);
	for (int age = 0; age < WINDOW_INTERVALS; age++)
		if (track->slices[age])
			copy->slices[age] = copy_slice(track->slices[age]);
	return copy;
}

void history_copy(struct history *copy, const struct history *history)
{
	*copy = (struct history){ .time = history->time };
	memcpy(copy->ends, history->ends, sizeof(copy->ends));
	VECTOR_FOREACH(track, &history->tracks)
		VECTOR_PUSH(&copy->tracks, copy_track(*track));
}

static void keep(void *track)
{
	(void)track;
}

void history_free(struct history *history)
{
	tdestroy(history->by_process, keep);
	VECTOR_FOREACH(track, &history->tracks)
		track_free(*track);
	free(history->tracks.items);
	*history = (struct history){ 0 };
}
