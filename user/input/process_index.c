#include "input/process_index.h"

#include <inttypes.h>
#include <search.h>
#include <string.h>
#include <sys/param.h>

#include "input/names.h"

/* Below these, no sum or percentile overflows. The first is 146 years. */
#define MOST_TIME (INT64_C(1) << 62)
#define MOST_COUNTED (INT64_C(1) << 50)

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

void roster_init(struct roster *roster, const struct input_request *request,
		 struct report *report)
{
	*roster = (struct roster){ .report = report,
				   .request = request,
				   .members.compare = compare_identities };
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

void roster_finish(struct roster *roster)
{
	tdestroy(roster->members.root, free);
	VECTOR_SORT(&roster->report->processes, compare_longest);
}

struct source *roster_source(const struct roster *roster)
{
	return &roster->report->sources.items[roster->source];
}

void roster_begin_source(struct roster *roster, const char *name,
			 enum source_kind kind)
{
	struct report_listener *listener = roster->request->listener;

	roster->source = roster->report->sources.count;
	roster->latest_time = 0;
	VECTOR_PUSH(&roster->report->sources,
		    ((struct source){ .name = name, .kind = kind }));
	if (listener && listener->source)
		listener->source(listener, roster_source(roster));
}

static void observe_for(struct member *member, int64_t ns)
{
	int64_t *observed = &member->process->run.observed_ns;

	*observed += MIN(MAX(ns, 0), MOST_TIME - *observed);
}

/* After an exec, the new program's attach can precede the old one's detach. */
static void stop_observing(struct member *member, int64_t time)
{
	if (member->open_since == UNKNOWN)
		return;
	observe_for(member, time - member->open_since);
	member->closed_at = MAX(member->closed_at, time);
	member->open_since =
		member->attached_at >= time &&
				member->attached_at > member->open_since ?
			member->attached_at :
			UNKNOWN;
}

static void stop_at_end_of_file(const void *node, VISIT visit, void *argument)
{
	struct member *member = *(struct member *const *)node;

	if (visit != postorder && visit != leaf)
		return;
	stop_observing(member, ((struct roster *)argument)->latest_time);
	member->open_since = member->attached_at = UNKNOWN;
	member->closed_at = 0;
}

void roster_end_source(struct roster *roster)
{
	twalk_r(roster->members.root, stop_at_end_of_file, roster);
}

bool roster_wants(const struct roster *roster, int64_t pid)
{
	return roster->request->pid == UNKNOWN || roster->request->pid == pid;
}

static struct member *add_member(struct roster *roster,
				 const struct identity *identity,
				 enum source_kind kind, int64_t time)
{
	struct member *member = xcalloc(1, sizeof(*member));
	struct process *process = process_new();

	*member = (struct member){ .identity = *identity,
				   .process = process,
				   .kind = kind,
				   .source = roster->source,
				   .first_source = roster->source,
				   .first_time = time,
				   .last_time = UNKNOWN,
				   .open_since = UNKNOWN,
				   .attached_at = UNKNOWN };
	member->identity.host =
		names_keep_text(roster->report->names, identity->host);
	process->pid = identity->pid;
	process->started = identity->started;
	process->runtime = identity->runtime;
	process->host = member->identity.host;
	index_add(&roster->members, member);
	VECTOR_PUSH(&roster->report->processes, process);
	return member;
}

static struct member *pool_for(struct roster *roster, const char *runtime,
			       enum source_kind kind)
{
	/* No process has these numbers, and each kind of row has a pool. */
	struct identity identity = { -2, kind, runtime, NULL };
	struct member *pool = index_find(&roster->members, &identity);

	if (!roster->told_of_pooling)
		log_line("there are over %d processes, so the later ones are "
			 "added up as one; choose one with -p",
			 MOST_REPORTED_PROCESSES);
	roster->told_of_pooling = true;
	if (pool)
		return pool;
	pool = add_member(roster, &identity, kind, UNKNOWN);
	pool->process->pid = pool->process->started = UNKNOWN;
	pool->process->command = xstrdup("(further processes)");
	return pool;
}

struct member *roster_member(struct roster *roster,
			     const struct identity *identity,
			     enum source_kind kind, int64_t time,
			     struct problem *problem)
{
	struct member *member = index_find(&roster->members, identity);
	const struct source *sources = roster->report->sources.items;

	if (!member)
		return roster->members.count < MOST_REPORTED_PROCESSES ?
			       add_member(roster, identity, kind, time) :
			       pool_for(roster, identity->runtime, kind);
	if (member->source != roster->source && member->kind == kind &&
	    member->first_time == time) {
		problem_set(problem,
			    "it begins as %s does, and would be counted twice; "
			    "give only one of them",
			    sources[member->first_source].name);
		return NULL;
	}
	member->source = roster->source;
	return member;
}

/* A run's recording and its snapshots hold the same pauses. */
static bool is_counted_already(struct roster *roster,
			       const struct member *member, bool is_snapshot)
{
	if ((member->kind == SOURCE_SNAPSHOTS) == is_snapshot)
		return false;
	if (!roster->told_of_both)
		log_line("pid %" PRId64
			 " is in a recording and in snapshots; such processes "
			 "are reported from %s alone",
			 member->process->pid,
			 is_snapshot ? "the recording" : "the snapshots");
	roster->told_of_both = true;
	return true;
}

static int add_to_sums(struct roster *roster, int64_t ns, int64_t count,
		       struct problem *problem)
{
	if (ns > MOST_TIME - roster->sum_of_times ||
	    count > MOST_COUNTED - roster->sum_of_counts)
		return FAIL(problem, "its numbers are too large to add up; use "
				     "the file as gctrace wrote it");
	roster->sum_of_times += MAX(ns, 0);
	roster->sum_of_counts += count;
	return 0;
}

/* A file that has been cut or filtered may lack the attach row. */
static bool begins_observation(const struct member *member,
			       const struct gc_event *event)
{
	bool is_news = event->time > member->closed_at;

	if (member->open_since == UNKNOWN)
		return is_news || event->kind == EVENT_ATTACH;
	return is_news && event->kind == EVENT_PAUSE &&
	       event->time < member->open_since;
}

static void follow_observation(struct roster *roster, struct member *member,
			       const struct gc_event *event)
{
	bool has_span =
		event->kind == EVENT_PAUSE || event->kind == EVENT_UNFINISHED;

	roster->latest_time =
		MAX(roster->latest_time,
		    event->time + (has_span ? event->total_ns : 0));
	if (event->kind == EVENT_ATTACH)
		member->attached_at = event->time;
	if (event->kind == EVENT_DETACH)
		stop_observing(member, event->time);
	else if (begins_observation(member, event))
		member->open_since = event->time;
}

int roster_add_event(struct roster *roster, struct member *member,
		     struct gc_event *event, struct problem *problem)
{
	struct report_listener *listener = roster->request->listener;
	struct process *process = member->process;

	if (is_counted_already(roster, member, false))
		return 0;
	if (add_to_sums(roster, event->total_ns,
			event->pauses + event->collections, problem))
		return -1;
	event->process = process;
	follow_observation(roster, member, event);
	if (event->pauses) {
		stats_list_add(&process->run.generations, event);
		process_note(process, event);
	} else if (event->kind == EVENT_SAMPLE) {
		counters_add(&process->run.sampled, event->counters,
			     event->counter_count);
	}
	if (listener && listener->event)
		listener->event(listener, event);
	return 0;
}

int roster_add_snapshot(struct roster *roster, struct member *member,
			struct snapshot *snapshot, struct problem *problem)
{
	struct report_listener *listener = roster->request->listener;
	const struct stats *stats = snapshot->stats;
	struct process *process = member->process;
	struct gc_event longest = gc_event_new(EVENT_LOST, process,
					       snapshot->time, snapshot->time);

	if (is_counted_already(roster, member, true))
		return 0;
	if (add_to_sums(roster, stats->total_ns,
			stats->pauses + stats->collections, problem))
		return -1;
	snapshot->process = process;
	/* Each generation has a row of the interval. */
	if (snapshot->time != member->last_time)
		observe_for(member, snapshot->interval_ns);
	member->last_time = snapshot->time;
	if (stats->pauses) {
		stats_merge(stats_list_entry(&process->run.generations,
					     stats->generation),
			    stats);
		longest.generation = stats->generation;
		longest.max_ns = stats->max_ns;
		process_note(process, &longest);
	} else {
		counters_add(&process->run.sampled, stats->counters.items,
			     stats->counters.count);
	}
	if (listener && listener->snapshot)
		listener->snapshot(listener, snapshot);
	return 0;
}
