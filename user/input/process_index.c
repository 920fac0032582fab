#include "input/process_index.h"

#include <inttypes.h>
#include <search.h>
#include <string.h>
#include <sys/param.h>

#include "input/names.h"

/* Below these, no sum or percentile overflows. The first is 146 years. */
#define MAX_TIME (INT64_C(1) << 62)
#define MAX_COUNTED (INT64_C(1) << 50)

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
			struct report *report)
{
	*index = (struct process_index){ .report = report,
					 .request = request,
					 .processes.compare =
						 compare_identities };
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

void process_index_finish(struct process_index *index)
{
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
static void stop_observing(struct saved_process *saved, int64_t time)
{
	if (saved->open_since == UNKNOWN)
		return;
	observe_for(saved, time - saved->open_since);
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

	if (visit != postorder && visit != leaf)
		return;
	stop_observing(saved, ((struct process_index *)argument)->latest_time);
	saved->open_since = saved->attached_at = UNKNOWN;
	saved->closed_at = 0;
}

void process_index_end_source(struct process_index *index)
{
	twalk_r(index->processes.root, stop_at_end_of_file, index);
}

bool process_index_wants(const struct process_index *index, int64_t pid)
{
	return index->request->pid == UNKNOWN || index->request->pid == pid;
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
		log_line("there are over %d processes, so the later ones are "
			 "added up as one; choose one with -p",
			 MAX_REPORTED_PROCESSES);
	index->told_of_pooling = true;
	if (pool)
		return pool;
	pool = add_saved_process(index, &identity, kind, UNKNOWN);
	pool->process->pid = pool->process->started = UNKNOWN;
	pool->process->command = xstrdup("(further processes)");
	return pool;
}

struct saved_process *process_index_find(struct process_index *index,
					 const struct identity *identity,
					 enum source_kind kind, int64_t time,
					 struct problem *problem)
{
	struct saved_process *saved = index_find(&index->processes, identity);
	const struct source *sources = index->report->sources.items;

	if (!saved)
		return index->processes.count < MAX_REPORTED_PROCESSES ?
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
	bool has_span =
		event->kind == EVENT_PAUSE || event->kind == EVENT_UNFINISHED;

	index->latest_time =
		MAX(index->latest_time,
		    event->time + (has_span ? event->total_ns : 0));
	if (event->kind == EVENT_ATTACH)
		saved->attached_at = event->time;
	if (event->kind == EVENT_DETACH)
		stop_observing(saved, event->time);
	else if (begins_observation(saved, event))
		saved->open_since = event->time;
}

int process_index_add_event(struct process_index *index,
			    struct saved_process *saved, struct gc_event *event,
			    struct problem *problem)
{
	struct report_listener *listener = index->request->listener;
	struct process *process = saved->process;

	if (is_counted_already(index, saved, false))
		return 0;
	if (add_to_sums(index, event->total_ns,
			event->pauses + event->collections, problem))
		return -1;
	event->process = process;
	follow_observation(index, saved, event);
	if (event->pauses) {
		stats_list_add(&process->run.generations, event);
		process_note(process, event);
	} else if (event->kind == EVENT_SAMPLE) {
		counters_add(&process->run.sampled, event->counters,
			     event->counter_count);
		garbage_note(&process->details.garbage, event);
		process_note_levels(process, event->time, event->counters,
				    event->counter_count);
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
	struct process *process = saved->process;
	struct gc_event longest = gc_event_new(EVENT_LOST, process,
					       snapshot->time, snapshot->time);

	if (is_counted_already(index, saved, true))
		return 0;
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
	if (stats->pauses) {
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
