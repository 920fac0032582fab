#include "output/top/ranking.h"

#include <sys/param.h>

#include "model/cost.h"
#include "output/text/terminal.h"

#define COMPARE(one, other) (((one) > (other)) - ((one) < (other)))

static bool passes(const struct track *track, const char *filter)
{
	struct label pid = count_or_dash(track->pid);
	const char *fields[] = { track->command, track->runtime, track->owner,
				 track->name, pid.text };

	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		if (fields[i] && strcasestr(fields[i], filter))
			return true;
	return false;
}

static int compare_workloads(const struct track *one, const struct track *other)
{
	int order = strcmp(one->name, other->name);

	return order ? order : strcmp(one->runtime, other->runtime);
}

static int by_workload_then_age(const void *left, const void *right)
{
	const struct track *one = *(struct track *const *)left;
	const struct track *other = *(struct track *const *)right;
	int order = compare_workloads(one, other);

	return order ? order : COMPARE(one->serial, other->serial);
}

/* For how long any of them was observed, and those times added up. */
static int64_t observed_ns(const struct entry *entry, int64_t *added_up)
{
	int64_t span = 0;

	for (int age = 0; age < WINDOW_INTERVALS; age++) {
		int64_t longest = 0;

		for (size_t i = 0; i < entry->track_count; i++) {
			const struct slice *slice =
				entry->tracks[i]->slices[age];
			int64_t ns = slice ? slice->observed_ns : 0;

			longest = MAX(longest, ns);
			*added_up += ns;
		}
		span += longest;
	}
	return span;
}

static void add_up_costs(struct entry *entry)
{
	struct gc_cost sum = cost_of_counters(NULL, 0);

	for (size_t i = 0; i < entry->track_count; i++) {
		const struct track *track = entry->tracks[i];

		if (track->process)
			add_if_known(&sum.heap_bytes, track->heap_bytes);
		for (int age = 0; age < WINDOW_INTERVALS; age++) {
			const struct slice *slice = track->slices[age];

			if (!slice)
				continue;
			add_if_known(&sum.gc_cpu_ns, slice->gc_cpu_ns);
			add_if_known(&sum.process_cpu_ns,
				     slice->process_cpu_ns);
			add_if_known(&sum.stall_ns, slice->stall_ns);
		}
	}
	entry->gc_cpu_percent = gc_cpu_percent(&sum);
	entry->stall_ns = sum.stall_ns;
	entry->heap_bytes = sum.heap_bytes;
}

static struct entry entry_of(struct track *const *tracks, size_t count)
{
	struct entry entry = { .tracks = tracks,
			       .track_count = count,
			       .open_pause_ns = UNKNOWN };
	struct stats sum = stats_new(NULL);
	int64_t observed = 0, open = 0, span = observed_ns(&entry, &observed);

	for (size_t i = 0; i < count; i++) {
		stats_combine(&sum, &tracks[i]->recent);
		entry.audit = MAX(entry.audit, tracks[i]->audit);
		entry.running += tracks[i]->process != NULL;
		entry.open_pause_ns =
			MAX(entry.open_pause_ns, tracks[i]->open_pause_ns);
		open += MAX(tracks[i]->open_pause_ns, 0);
	}
	entry.max_ns = MAX(sum.max_ns, entry.open_pause_ns);
	entry.p99_ns = stats_percentile(&sum, 99);
	entry.percent = percent_of(sum.total_ns + open, observed);
	entry.is_sampled = sum.is_sampled;
	entry.rate = sum.is_sampled ? -1 :
		     span ? (double)sum.pauses * SECOND / (double)span :
			    0;
	add_up_costs(&entry);
	stats_free(&sum);
	return entry;
}

static int compare_by(const struct criteria *criteria, const struct entry *one,
		      const struct entry *other)
{
	switch (criteria->order) {
	case BY_P99:
		return COMPARE(other->p99_ns, one->p99_ns);
	case BY_SHARE:
		return COMPARE(other->percent, one->percent);
	case BY_RATE:
		return COMPARE(other->rate, one->rate);
	case BY_GC_CPU:
		return COMPARE(other->gc_cpu_percent, one->gc_cpu_percent);
	case BY_HEAP:
		return COMPARE(other->heap_bytes, one->heap_bytes);
	case BY_PID:
		return criteria->grouped ?
			       COMPARE(other->track_count, one->track_count) :
			       COMPARE(one->tracks[0]->pid,
				       other->tracks[0]->pid);
	case BY_COMMAND:
		return compare_workloads(one->tracks[0], other->tracks[0]);
	default:
		return COMPARE(other->max_ns, one->max_ns);
	}
}

static int compare_entries(const void *left, const void *right, void *context)
{
	const struct criteria *criteria = context;
	const struct entry *one = left, *other = right;
	int order = compare_by(criteria, one, other);

	if (!order)
		return COMPARE(one->tracks[0]->serial,
			       other->tracks[0]->serial);
	return criteria->reversed ? -order : order;
}

struct ranking ranking_of(const struct history *history,
			  const struct criteria *criteria)
{
	struct ranking ranking = { 0 };

	VECTOR_FOREACH(track, &history->tracks)
		if (passes(*track, criteria->filter))
			VECTOR_PUSH(&ranking.tracks, *track);
	if (criteria->grouped)
		VECTOR_SORT(&ranking.tracks, by_workload_then_age);
	for (size_t at = 0, count; at < ranking.tracks.count; at += count) {
		struct track **first = ranking.tracks.items + at;

		count = 1;
		while (criteria->grouped && at + count < ranking.tracks.count &&
		       !compare_workloads(*first, first[count]))
			count++;
		VECTOR_PUSH(&ranking.entries, entry_of(first, count));
	}
	if (ranking.entries.count)
		qsort_r(ranking.entries.items, ranking.entries.count,
			sizeof(struct entry), compare_entries,
			(void *)criteria);
	return ranking;
}

void ranking_free(struct ranking *ranking)
{
	VECTOR_FREE(&ranking->tracks);
	VECTOR_FREE(&ranking->entries);
}

int64_t entry_peak_ns(const struct entry *entry, int age)
{
	int64_t peak = UNKNOWN;

	for (size_t i = 0; i < entry->track_count; i++)
		if (entry->tracks[i]->slices[age])
			peak = MAX(peak,
				   entry->tracks[i]->slices[age]->peak_ns);
	return peak;
}
