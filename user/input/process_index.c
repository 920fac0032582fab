#include "input/process_index.h"

#include <inttypes.h>
#include <search.h>
#include <string.h>
#include <sys/param.h>

#include "input/names.h"

/* Below these, no sum or percentile overflows. The first is 146 years. */
#define MAX_TIME (INT64_C(1) << 62)
#define MAX_COUNTED (INT64_C(1) << 50)

#define SEEN_FROM_START_WITHIN (500 * MILLISECOND)

static int compare_numbers(int64_t one, int64_t other)
{
	return (one > other) - (one < other);
}

static int compare_identities(const void *one, const void *other)
{
	const struct identity *first = one, *second = other;
	int order = compare_numbers(first->pid, second->pid);

	if (!order)
		order = compare_numbers(first->started, second->started);
	if (!order)
		order = strcmp(first->runtime, second->runtime);
	return order ? order :
		       strcmp(first->host ? first->host : "",
			      second->host ? second->host : "");
}

void process_index_init(struct process_index *index,
			const struct input_request *request,
			struct window window, struct report *report)
{
	*index = (struct process_index){ .report = report,
					 .request = request,
					 .window = window,
					 .unwanted.open_since = UNKNOWN,
					 .processes.compare =
						 compare_identities };
	admission_init(&index->admission, &request->choice);
}

/* A level belongs to the process, whichever generation's row carried it. */
static void keep_levels(struct process *process, const counter_list *counters)
{
	VECTOR_FOREACH(counter, counters)
		if (counter->def->kind == COUNTER_LEVEL)
			counters_add(&process->run.sampled, counter, 1);
}

static int compare_longest(const void *one, const void *other)
{
	const struct process *first = *(struct process *const *)one;
	const struct process *second = *(struct process *const *)other;
	int order = compare_numbers(second->longest_ns, first->longest_ns);

	if (!order)
		order = compare_numbers(first->pid, second->pid);
	return order ? order : compare_numbers(first->started, second->started);
}

static void set_aside_those_outside(struct process_index *index)
{
	process_vector *all = &index->report->processes;
	size_t kept = 0;

	if (index->window.since == INT64_MIN &&
	    index->window.until == INT64_MAX)
		return;
	VECTOR_FOREACH(process, all)
		if ((*process)->run.observed_ns ||
		    (*process)->longest_ns != UNKNOWN)
			all->items[kept++] = *process;
		else
			VECTOR_PUSH(&index->report->outside, *process);
	all->count = kept;
}

void process_index_finish(struct process_index *index)
{
	set_aside_those_outside(index);
	admission_free(&index->admission);
	tdestroy(index->processes.root, free);
	VECTOR_SORT(&index->report->processes, compare_longest);
	index->report->pools = pools_make(index->report->processes.items,
					  index->report->processes.count);
}

struct source *process_index_source(const struct process_index *index)
{
	return &index->report->sources.items[index->source];
}

void process_index_begin_source(struct process_index *index, const char *name,
				enum source_kind kind)
{
	struct report_listener *listener = index->request->listener;

	index->source = index->report->sources.count;
	index->latest_time = 0;
	VECTOR_PUSH(&index->report->sources,
		    ((struct source){ .name = name, .kind = kind }));
	if (listener && listener->source)
		listener->source(listener, process_index_source(index));
}

static void observe_for(struct saved_process *saved, int64_t ns)
{
	int64_t *observed = &saved->process->run.observed_ns;

	*observed += MIN(MAX(ns, 0), MAX_TIME - *observed);
}

/* After an exec, the new program's attach can precede the old one's detach. */
static void stop_observing(struct window window, struct saved_process *saved,
			   int64_t time)
{
	if (saved->open_since == UNKNOWN)
		return;
	observe_for(saved,
		    MIN(time, window.until) -
			    MIN(MAX(saved->open_since, window.since), time));
	saved->closed_at = MAX(saved->closed_at, time);
	saved->open_since =
		saved->attached_at >= time &&
				saved->attached_at > saved->open_since ?
			saved->attached_at :
			UNKNOWN;
}

static void stop_at_end_of_file(const void *node, VISIT visit, void *argument)
{
	struct saved_process *saved = *(struct saved_process *const *)node;
	const struct process_index *index = argument;

	if (visit != postorder && visit != leaf)
		return;
	stop_observing(index->window, saved, index->latest_time);
	saved->open_since = saved->attached_at = UNKNOWN;
	saved->closed_at = 0;
}

void process_index_end_source(struct process_index *index)
{
	twalk_r(index->processes.root, stop_at_end_of_file, index);
}

static struct saved_process *add_saved_process(struct process_index *index,
					       const struct identity *identity,
					       enum source_kind kind,
					       int64_t time)
{
	struct saved_process *saved = xcalloc(1, sizeof(*saved));
	struct process *process = process_new();

	*saved = (struct saved_process){ .identity = *identity,
					 .process = process,
					 .kind = kind,
					 .source = index->source,
					 .first_source = index->source,
					 .first_time = time,
					 .last_time = UNKNOWN,
					 .open_since = UNKNOWN,
					 .attached_at = UNKNOWN };
	saved->identity.host =
		names_keep_text(index->report->names, identity->host);
	process->pid = identity->pid;
	process->started = identity->started;
	process->runtime = identity->runtime;
	process->is_seen_from_start =
		identity->started > 0 &&
		time - identity->started < SEEN_FROM_START_WITHIN &&
		identity->started >= index->window.since &&
		index->window.until == INT64_MAX;
	process->host = saved->identity.host;
	index_add(&index->processes, saved);
	VECTOR_PUSH(&index->report->processes, process);
	return saved;
}

static struct saved_process *pool_for(struct process_index *index,
				      const char *runtime,
				      enum source_kind kind)
{
	/* No process has these numbers, and each kind of row has a pool. */
	struct identity identity = { -2, kind, runtime, NULL };
	struct saved_process *pool = index_find(&index->processes, &identity);

	if (!index->told_of_pooling)
		log_line(
			"there are over %d processes, so some later ones are "
			"added up as one; choose among them with -p or --match",
			MAX_REPORTED_PROCESSES);
	index->told_of_pooling = true;
	if (pool)
		return pool;
	pool = add_saved_process(index, &identity, kind, UNKNOWN);
	pool->process->pid = pool->process->started = UNKNOWN;
	pool->process->command = xstrdup("(further processes)");
	attribute_set(&pool->process->attributes, ATTRIBUTE_WORKLOAD,
		      pool->process->command);
	return pool;
}

struct saved_process *process_index_find(struct process_index *index,
					 const struct identity *identity,
					 const struct process *description,
					 enum source_kind kind, int64_t time,
					 struct problem *problem)
{
	struct saved_process *saved = index_find(&index->processes, identity);
	const struct source *sources = index->report->sources.items;

	if (!saved && !admission_wants(&index->admission, description))
		return &index->unwanted;
	if (!saved)
		return admission_has_room(&index->admission,
					  index->processes.count, description) ?
			       add_saved_process(index, identity, kind, time) :
			       pool_for(index, identity->runtime, kind);
	if (saved->source != index->source && saved->kind == kind &&
	    saved->first_time == time) {
		problem_set(problem,
			    "it begins as %s does, and would be counted twice; "
			    "give only one of them",
			    sources[saved->first_source].name);
		return NULL;
	}
	saved->source = index->source;
	return saved;
}

/* A run's recording and its snapshots hold the same pauses. */
static bool is_counted_already(struct process_index *index,
			       const struct saved_process *saved,
			       bool is_snapshot)
{
	if ((saved->kind == SOURCE_SNAPSHOTS) == is_snapshot)
		return false;
	if (!index->told_of_both)
		log_line("pid %" PRId64
			 " is in a recording and in snapshots; such processes "
			 "are reported from %s alone",
			 saved->process->pid,
			 is_snapshot ? "the recording" : "the snapshots");
	index->told_of_both = true;
	return true;
}

static int add_to_sums(struct process_index *index, int64_t ns, int64_t count,
		       struct problem *problem)
{
	if (ns > MAX_TIME - index->sum_of_times ||
	    count > MAX_COUNTED - index->sum_of_counts)
		return FAIL(problem, "its numbers are too large to add up; use "
				     "the file as gctrace wrote it");
	index->sum_of_times += MAX(ns, 0);
	index->sum_of_counts += count;
	return 0;
}

/* A file that has been cut or filtered may lack the attach row. */
static bool begins_observation(const struct saved_process *saved,
			       const struct gc_event *event)
{
	bool is_news = event->time > saved->closed_at;

	if (saved->open_since == UNKNOWN)
		return is_news || event->kind == EVENT_ATTACH;
	return is_news && event->kind == EVENT_PAUSE &&
	       event->time < saved->open_since;
}

static void follow_observation(struct process_index *index,
			       struct saved_process *saved,
			       const struct gc_event *event)
{
	if (event->kind == EVENT_ATTACH)
		saved->attached_at = event->time;
	if (event->kind == EVENT_DETACH)
		stop_observing(index->window, saved, event->time);
	else if (begins_observation(saved, event))
		saved->open_since = event->time;
}

/* Even the rows that are left out show how long the file goes on. */
static void note_times(struct process_index *index, int64_t from, int64_t to)
{
	struct report *report = index->report;

	index->latest_time = MAX(index->latest_time, to);
	report->first_time =
		report->last_time ? MIN(report->first_time, from) : from;
	report->last_time = MAX(report->last_time, to);
}

/* A level is written only now and then, so one from before the window counts.
 */
static void keep_earlier_levels(const struct process_index *index,
				struct process *process, int64_t time,
				const struct counter *counters, size_t count)
{
	for (size_t i = 0; time < index->window.since && i < count; i++)
		if (counters[i].def->kind == COUNTER_LEVEL)
			counters_add(&process->run.sampled, &counters[i], 1);
}

int process_index_add_event(struct process_index *index,
			    struct saved_process *saved, struct gc_event *event,
			    struct problem *problem)
{
	struct report_listener *listener = index->request->listener;
	struct process *process = saved->process;
	bool has_span =
		event->kind == EVENT_PAUSE || event->kind == EVENT_UNFINISHED;

	if (process && is_counted_already(index, saved, false))
		return 0;
	if (add_to_sums(index, event->total_ns,
			event->pauses + MAX(event->collections, 0), problem))
		return -1;
	note_times(index, event->time,
		   event->time + (has_span ? event->total_ns : 0));
	if (!process)
		return 0;
	event->process = process;
	follow_observation(index, saved, event);
	if (!window_holds(index->window, event->time)) {
		keep_earlier_levels(index, process, event->time,
				    event->counters, event->counter_count);
		return 0;
	}
	if (gc_event_is_counted(event)) {
		stats_list_add(&process->run.generations, event);
		process_note(process, event);
	} else if (event->kind == EVENT_SAMPLE) {
		counters_add(&process->run.sampled, event->counters,
			     event->counter_count);
		garbage_note(&process->details.garbage, event);
		process_note_levels(process, event->time, event->counters,
				    event->counter_count);
	} else if (event->kind == EVENT_UNFINISHED) {
		process->details.unfinished_ns =
			MAX(process->details.unfinished_ns, event->total_ns);
	}
	if (listener && listener->event)
		listener->event(listener, event);
	return 0;
}

int process_index_add_snapshot(struct process_index *index,
			       struct saved_process *saved,
			       struct snapshot *snapshot,
			       struct problem *problem)
{
	struct report_listener *listener = index->request->listener;
	const struct stats *stats = snapshot->stats;
	int64_t middle = snapshot->time - snapshot->interval_ns / 2;
	struct process *process = saved->process;
	struct gc_event longest = gc_event_new(EVENT_LOST, process,
					       snapshot->time, snapshot->time);

	note_times(index, MAX(snapshot->time - snapshot->interval_ns, 0),
		   snapshot->time);
	if (!process || is_counted_already(index, saved, true))
		return 0;
	/* An interval cannot be split, so it goes by its middle. */
	if (!window_holds(index->window, middle)) {
		keep_earlier_levels(index, process, middle,
				    stats->counters.items,
				    stats->counters.count);
		return 0;
	}
	if (add_to_sums(index, stats->total_ns,
			stats->pauses + stats->collections, problem))
		return -1;
	snapshot->process = process;
	/* Each generation has a row of the interval. */
	if (snapshot->time != saved->last_time)
		observe_for(saved, snapshot->interval_ns);
	saved->last_time = snapshot->time;
	process_note_levels(process, snapshot->time, stats->counters.items,
			    stats->counters.count);
	if (stats_has_activity(stats)) {
		stats_merge(stats_list_entry(&process->run.generations,
					     stats->generation),
			    stats);
		longest.generation = stats->generation;
		longest.max_ns = stats->max_ns;
		process_note(process, &longest);
		keep_levels(process, &stats->counters);
	} else {
		counters_add(&process->run.sampled, stats->counters.items,
			     stats->counters.count);
	}
	if (listener && listener->snapshot)
		listener->snapshot(listener, snapshot);
	return 0;
}
