/* The rows of recordings and snapshot files. */
#include <search.h>
#include <string.h>
#include <sys/param.h>

#include "input/readers.h"
#include "model/stack_cell.h"
#include "model/workload.h"
#include "runtimes/runtime.h"

#define MAX_OWNERS 100000

/* Only attach rows say which process a PID stands for. */
struct pid_owner {
	int64_t pid;
	const char *runtime;
	struct saved_process *current;
	struct saved_process *previous;
	int64_t since;
};

struct reader {
	struct table *table;
	struct process_index *index;
	struct index owners;
	/* Stands for any PID that the index has no room for. */
	struct pid_owner unlisted;
	struct histogram histogram;
	struct stack_cell_reader stacks;
	struct process described; /* Owns only its attributes. */
};

static int compare_owners(const void *one, const void *other)
{
	const struct pid_owner *first = one, *second = other;

	if (first->pid != second->pid)
		return first->pid < second->pid ? -1 : 1;
	return first->runtime == second->runtime ?
		       0 :
		       strcmp(first->runtime, second->runtime);
}

static int blame_row(const struct table *table)
{
	struct problem cause = *table->problem;

	return FAIL_AT(table->lines, table->problem, "%s", cause.text);
}

/* Reads the row's description into reader->described. It is the same for each
 * of a process's rows, so this allocates little. */
static void read_description(struct reader *reader,
			     const struct identity *identity)
{
	struct process *described = &reader->described;
	struct table *table = reader->table;

	described->pid = identity->pid;
	described->runtime = identity->runtime;
	described->parent = cell_number(table, COLUMN_parent, false);
	described->method = cell_name(table, COLUMN_method, false);
	described->version = cell_text(table, COLUMN_version);
	described->command = cell_text(table, COLUMN_command);
	for (int i = 0; i < ATTRIBUTE_COUNT; i++)
		attribute_set(&described->attributes, i,
			      cell_text(table, COLUMN_ATTRIBUTES + i));
	/* Format 1 has no workloads. */
	if (!described->attributes.values[ATTRIBUTE_WORKLOAD])
		workload_set(&described->attributes, described->command);
}

static void replace_if_given(char **slot, const char *text)
{
	if (text)
		string_replace(slot, text);
}

static void describe(const struct reader *reader, struct process *process)
{
	const struct process *described = &reader->described;

	/* A row without its line end may have only part of the command. */
	if (!process || process->pid == UNKNOWN ||
	    (process->command && !reader->table->lines->is_whole))
		return;
	process->method = described->method ?: process->method;
	process->parent = described->parent;
	replace_if_given(&process->version, described->version);
	for (int i = 0; i < ATTRIBUTE_COUNT; i++)
		replace_if_given(&process->attributes.values[i],
				 described->attributes.values[i]);
	replace_if_given(
		&process->command,
		reader->index->request->choice.redact ?
			described->attributes.values[ATTRIBUTE_WORKLOAD] :
			described->command);
}

static struct saved_process *identify(struct reader *reader,
				      struct identity identity, int64_t time)
{
	struct table *table = reader->table;
	struct saved_process *saved;

	identity.host = cell_text(table, COLUMN_host);
	identity.started = cell_time(table, COLUMN_started, false);
	read_description(reader, &identity);
	if (table->failed)
		return NULL;
	saved = process_index_find(reader->index, &identity, &reader->described,
				   table->kind, time, table->problem);
	if (saved)
		describe(reader, saved->process);
	else
		table->failed = blame_row(table);
	return table->failed ? NULL : saved;
}

static struct pid_owner *owner_of(struct reader *reader,
				  const struct identity *identity)
{
	struct pid_owner key = { .pid = identity->pid,
				 .runtime = identity->runtime };
	struct pid_owner *owner = index_find(&reader->owners, &key);

	if (!owner) {
		bool has_room = reader->owners.count < MAX_OWNERS;

		owner = has_room ? xcalloc(1, sizeof(*owner)) :
				   &reader->unlisted;
		*owner = key;
		if (has_room)
			index_add(&reader->owners, owner);
	}
	return owner;
}

/* A PID's next process can be attached before the last one's rows are out. */
static struct saved_process *saved_process_for(struct reader *reader,
					       const struct identity *identity,
					       const struct gc_event *event)
{
	struct pid_owner *owner = owner_of(reader, identity);

	if (event->kind == EVENT_ATTACH || !owner->current) {
		struct saved_process *saved =
			identify(reader, *identity, event->time);

		if (saved != owner->current)
			*owner = (struct pid_owner){ owner->pid, owner->runtime,
						     saved, owner->current,
						     event->time };
		return saved;
	}
	if (owner->previous && owner->previous->open_since != UNKNOWN &&
	    event->time < owner->since + (event->kind == EVENT_DETACH))
		return owner->previous;
	return owner->current;
}

/* Otherwise ended processes would leave no room for those that start later. */
static void forget_owner_if_crowded(struct reader *reader,
				    const struct identity *identity,
				    const struct saved_process *ended)
{
	struct pid_owner *owner = owner_of(reader, identity);

	if (reader->owners.count < MAX_OWNERS / 2 ||
	    owner == &reader->unlisted || owner->current != ended ||
	    owner->previous)
		return;
	index_remove(&reader->owners, owner);
	free(owner);
}

static enum event_kind kind_of(struct table *table)
{
	const char *name = cell_name(table, COLUMN_event, true);

	for (int kind = EVENT_ATTACH; name && kind <= EVENT_DETACH; kind++)
		if (!strcmp(name, gc_event_name(kind)))
			return kind;
	cell_refuse(table, COLUMN_event,
		    "an event that this gctrace knows; read the file "
		    "with the release that wrote it");
	return EVENT_ATTACH;
}

/* Removes it from the row's counters. */
static int64_t take_time_counter(struct table *table,
				 const struct counter_def *def)
{
	counter_list *counters = &table->counters;
	int64_t value = counter_value(counters, def);

	if (value < 0)
		cell_refuse(table, COLUMN_counters,
			    "a list with total_ns and max_ns; use the file as "
			    "gctrace wrote it");
	for (size_t i = counters->count; i-- > 0;)
		if (counters->items[i].def == def)
			memmove(&counters->items[i], &counters->items[i + 1],
				(--counters->count - i) *
					sizeof(*counters->items));
	return value;
}

static void read_pauses(struct table *table, struct gc_event *event)
{
	event->collections = cell_number(table, COLUMN_collections, false);
	event->pauses = cell_number(table, COLUMN_pauses, true);
	if (!event->pauses ||
	    (event->kind == EVENT_PAUSE && event->pauses != 1))
		cell_refuse(table, COLUMN_pauses,
			    "what this event has; use the file as gctrace "
			    "wrote it");
	if (event->kind != EVENT_PAUSE) {
		event->total_ns = take_time_counter(table, &counter_total_ns);
		event->max_ns = take_time_counter(table, &counter_max_ns);
		event->max_ns = MIN(event->max_ns, event->total_ns);
	}
	event->collection = cell_number(table, COLUMN_collection, false);
	event->phase = cell_name(table, COLUMN_phase, false);
	event->cause = cell_name(table, COLUMN_cause, false);
	event->cpu_ns = cell_number(table, COLUMN_cpu_ns, false);
	event->examined = cell_number(table, COLUMN_examined, false);
	event->collected = cell_number(table, COLUMN_collected, false);
	event->uncollectable = cell_number(table, COLUMN_uncollectable, false);
	event->heap_bytes = cell_number(table, COLUMN_heap_bytes, false);
	event->where = cell_text(table, COLUMN_where);
}

static void read_estimate(struct table *table, struct gc_event *event)
{
	event->collections = cell_number(table, COLUMN_collections, false);
	event->total_ns = take_time_counter(table, &counter_total_ns);
}

/* Any row may define frames for later ones, so even unwanted rows are read. */
static void read_stack(struct reader *reader)
{
	char *cell = cell_text(reader->table, COLUMN_stack);

	reader->stacks.frames.count = 0;
	if (cell && !stack_cell_read(&reader->stacks, cell))
		cell_refuse(reader->table, COLUMN_stack,
			    "a stack; use the file as gctrace wrote it");
}

static void set_stack(const struct reader *reader, const char *runtime_name,
		      struct gc_event *event)
{
	const struct runtime *runtime;

	event->origin = event->where;
	if (!reader->stacks.frames.count)
		return;
	runtime = runtime_named(runtime_name);
	event->frames = reader->stacks.frames.items;
	event->depth = reader->stacks.frames.count;
	event->origin =
		stack_origin(runtime ? &runtime->stacks : NULL, event->frames, event->depth) ?:
			event->where;
}

static int read_event(struct reader *reader, const struct identity *identity,
		      int64_t time)
{
	struct table *table = reader->table;
	struct gc_event event = gc_event_new(kind_of(table), NULL, time, time);
	struct saved_process *saved;

	event.tid = cell_number(table, COLUMN_tid, false);
	event.generation = cell_name(table, COLUMN_generation, false);
	cell_counters(table, identity->runtime);
	if (event.kind == EVENT_PAUSE || event.kind == EVENT_UNFINISHED)
		event.total_ns = event.max_ns =
			cell_number(table, COLUMN_pause_ns, true);
	if (event.kind == EVENT_PAUSE || event.kind == EVENT_LOST ||
	    event.kind == EVENT_OMITTED)
		read_pauses(table, &event);
	if (event.kind == EVENT_ESTIMATE)
		read_estimate(table, &event);
	if (event.kind == EVENT_PAUSE)
		set_stack(reader, identity->runtime, &event);
	if (event.kind == EVENT_SAMPLE)
		event.type = cell_text(table, COLUMN_garbage_type);
	event.counters = table->counters.items;
	event.counter_count = table->counters.count;
	saved = table->failed ? NULL :
				saved_process_for(reader, identity, &event);
	if (!saved)
		return -1;
	/* Only a sampled process may lack the count. */
	if (event.pauses && saved->process &&
	    !process_is_sampled(saved->process))
		cell_number(table, COLUMN_collections, true);
	if (table->failed)
		return -1;
	if (event.kind == EVENT_DETACH)
		forget_owner_if_crowded(reader, identity, saved);
	return process_index_add_event(reader->index, saved, &event,
				       table->problem) ?
		       blame_row(table) :
		       0;
}

static void read_stats(struct reader *reader, const char *runtime,
		       struct stats *stats)
{
	struct table *table = reader->table;

	stats->is_sampled =
		same_string(cell_name(table, COLUMN_method, false), "sample");
	stats->collections =
		cell_number(table, COLUMN_collections, !stats->is_sampled);
	stats->is_uncounted = stats->collections == UNKNOWN;
	stats->collections = MAX(stats->collections, 0);
	stats->pauses = cell_number(table, COLUMN_pauses, true);
	stats->total_ns = cell_number(table, COLUMN_total_ns, true);
	stats->min_ns = cell_number(table, COLUMN_min_ns, false);
	stats->max_ns = stats->measured_max_ns =
		cell_number(table, COLUMN_max_ns, stats->pauses > 0);
	stats->cpu_ns = cell_number(table, COLUMN_cpu_ns, false);
	stats->collected = cell_number(table, COLUMN_collected, false);
	stats->lost = cell_number(table, COLUMN_lost, false);
	stats->lost = MIN(MAX(stats->lost, 0), stats->pauses);
	/* The CPU time leaves out the lost pauses, and the total does not. */
	if (stats->lost)
		stats->cpu_ns = UNKNOWN;
	stats->cpu_known_ns = stats->cpu_ns == UNKNOWN ? 0 : stats->total_ns;
	cell_counters(table, runtime);
	stats->counters = table->counters;
	reader->histogram.buckets.count = 0;
	reader->histogram.count = 0;
	cell_histogram(table, &reader->histogram);
	stats->histogram = reader->histogram;
	if (table->places[COLUMN_histogram] >= 0 &&
	    stats->histogram.count != stats->pauses - stats->lost)
		cell_refuse(table, COLUMN_histogram,
			    "one of as many pauses as the row has; use the "
			    "file as gctrace wrote it");
}

static int read_snapshot(struct reader *reader, const struct identity *identity,
			 int64_t time)
{
	struct table *table = reader->table;
	struct stats stats =
		stats_new(cell_name(table, COLUMN_generation, false));
	struct snapshot snapshot = { .time = time,
				     .interval_ns = cell_number(
					     table, COLUMN_interval_ns, true),
				     .stats = &stats };
	int64_t rss_bytes = cell_number(table, COLUMN_rss_bytes, false);
	struct saved_process *saved;

	read_stats(reader, identity->runtime, &stats);
	saved = identify(reader, *identity, time);
	if (!saved)
		return -1;
	if (rss_bytes != UNKNOWN && saved->process &&
	    time - snapshot.interval_ns / 2 < reader->index->window.until)
		saved->process->rss_bytes = rss_bytes;
	return process_index_add_snapshot(reader->index, saved, &snapshot,
					  table->problem) ?
		       blame_row(table) :
		       0;
}

static int read_row(struct reader *reader)
{
	struct table *table = reader->table;
	int64_t time = cell_time(table, COLUMN_time, true);
	struct identity identity = { .pid = cell_number(table, COLUMN_pid,
							true) };

	identity.runtime = cell_name(table, COLUMN_runtime, true);
	read_stack(reader);
	if (table->failed)
		return -1;
	process_index_source(reader->index)->rows++;
	return (table->kind == SOURCE_RECORDING ? read_event : read_snapshot)(
		reader, &identity, time);
}

int read_saved_rows(struct table *table, struct process_index *index)
{
	struct reader reader = {
		.table = table,
		.index = index,
		.owners.compare = compare_owners,
	};
	int result;

	while ((result = table_next_row(table)) > 0 &&
	       !(result = read_row(&reader)))
		continue;
	tdestroy(reader.owners.root, free);
	histogram_free(&reader.histogram);
	attributes_free(&reader.described.attributes);
	stack_cell_reader_free(&reader.stacks);
	return result;
}
