#include "trace/instances/instance.h"

#include <sys/param.h>

#include "base/clock.h"
#include "trace/instances/gauge.h"
#include "trace/instances/stack_namer.h"
#include "trace/instances/watcher.h"

static const struct runtime *runtime_of(const struct instance *instance)
{
	return runtimes[instance->key.runtime];
}

static struct gc_event event_at(const struct instance *instance,
				const struct reporter *reporter,
				enum event_kind kind, int64_t clock)
{
	return gc_event_new(kind, instance->process,
			    clock + reporter->wall_offset, clock);
}

static void deliver(const struct reporter *reporter,
		    const struct gc_event *event)
{
	if (event->process)
		reporter->deliver(reporter->context, event);
}

static void deliver_pauses(const struct instance *instance,
			   const struct reporter *reporter,
			   const struct gc_event *event)
{
	if (instance->gauge && gc_event_is_counted(event))
		gauge_note_pauses(instance->gauge, event);
	deliver(reporter, event);
}

void instance_free(struct instance *instance)
{
	gauge_free(instance->gauge);
	watcher_free(instance->watcher);
	garbage_free(instance->garbage);
	namer_free(instance->namer);
	free(instance->overflows);
	free(instance->memo);
	free(instance);
}

void instance_describe(struct instance *instance,
		       const struct reporter *reporter,
		       const struct description *description)
{
	struct process *process = instance->process;
	bool is_new = !process, changed = false;
	struct gc_event attach;

	if (is_new) {
		process = instance->process = process_new();
		process->pid = instance->key.process.pid;
		process->started = description->started;
		process->host = reporter->host;
		process->runtime = runtime_of(instance)->name;
		process->method = method_name(
			instance->watcher ? METHOD_SAMPLE :
					    file_plan(instance->file)->method);
	}
	changed |= string_replace(&process->version, description->version);
	changed |= string_replace(&process->command, description->command);
	changed |=
		attributes_copy(&process->attributes, description->attributes);
	process->parent = description->parent ? description->parent : UNKNOWN;
	attach = event_at(instance, reporter, EVENT_ATTACH,
			  is_new ? instance->began : clock_monotonic());
	if (is_new || changed)
		deliver(reporter, &attach);
}

static size_t name_counters(const struct runtime *runtime,
			    const struct pause_record *record,
			    struct counter *counters)
{
	size_t count = 0;

	for (size_t i = 0;
	     i < MIN(runtime->counters.count, record->counter_count); i++)
		if (record->known_counters & 1U << i)
			counters[count++] =
				(struct counter){ runtime->counters.items[i],
						  record->counters[i] };
	return count;
}

/* Returns the record's first part of that kind, or NULL. */
static const struct record_header *find_part(const struct pause_record *record,
					     enum record_kind kind)
{
	size_t at = RECORD_BYTES(record->counter_count);

	while (at + sizeof(struct record_header) <= record->header.length) {
		const struct record_header *part =
			(const void *)((const char *)record + at);

		if (part->length < sizeof(*part) ||
		    part->length > record->header.length - at)
			break;
		if (part->kind == kind)
			return part;
		at += part->length;
	}
	return NULL;
}

void instance_add_record(struct instance *instance,
			 const struct reporter *reporter,
			 const struct pause_record *record)
{
	const struct runtime *runtime = runtime_of(instance);
	struct gc_event event = event_at(instance, reporter, EVENT_UNFINISHED,
					 (int64_t)record->start);
	struct counter counters[MAX_COUNTERS];
	const struct record_header *stack = find_part(record, PART_STACK);

	event.tid = record->tid ?: UNKNOWN;
	event.generation = name_at(&runtime->generations, record->generation);
	event.total_ns = event.max_ns = record->pause_ns;
	if (record->header.kind == RECORD_PAUSE) {
		event.kind = EVENT_PAUSE;
		event.phase = name_at(&runtime->phases, record->phase);
		event.cause = name_at(&runtime->causes, record->cause);
		event.collection = record->collection;
		event.collections =
			instance->is_uncounted ? UNKNOWN : record->collections;
		event.pauses = 1;
		event.cpu_ns = record->cpu_ns;
		event.examined = record->examined;
		event.collected = record->collected;
		event.uncollectable = record->uncollectable;
		event.heap_bytes = record->heap_bytes;
		event.counters = counters;
		event.counter_count = name_counters(runtime, record, counters);
		if (stack && instance->namer)
			namer_name_stack(instance->namer, (const void *)stack,
					 &event);
	}
	deliver_pauses(instance, reporter, &event);
}

/* Returns the longest pause lost since the last read. BPF keeps two maxima and
 * switches between them at each read. A pause lost during the switch may change
 * neither; then the larger of the two is an upper bound. */
static uint64_t longest_since(const struct overflow_totals *earlier,
			      const struct overflow_totals *overflow)
{
	uint64_t changed = 0, any = 0;

	for (size_t i = 0; i < ARRAY_SIZE(overflow->longest); i++) {
		any = MAX(any, LONGEST_NS(overflow->longest[i]));
		if (overflow->longest[i] != earlier->longest[i])
			changed =
				MAX(changed, LONGEST_NS(overflow->longest[i]));
	}
	return MIN(changed ? changed : any,
		   overflow->total_ns - earlier->total_ns);
}

static void report_losses(struct instance *instance,
			  const struct reporter *reporter,
			  const struct instance_state *state, int64_t now)
{
	for (size_t generation = 0; generation < MAX_GENERATIONS;
	     generation++) {
		const struct overflow_totals *overflow =
			&state->overflows[generation];
		struct overflow_totals *earlier;
		struct gc_event event;

		if (overflow->pauses ==
		    (instance->overflows ?
			     instance->overflows[generation].pauses :
			     0))
			continue;
		if (!instance->overflows)
			instance->overflows =
				xcalloc(MAX_GENERATIONS, sizeof(*overflow));
		earlier = &instance->overflows[generation];
		event = event_at(instance, reporter, EVENT_LOST, now);
		event.generation =
			name_at(&runtime_of(instance)->generations, generation);
		event.pauses = (int64_t)(overflow->pauses - earlier->pauses);
		event.collections =
			(int64_t)(overflow->collections - earlier->collections);
		event.total_ns =
			(int64_t)(overflow->total_ns - earlier->total_ns);
		event.max_ns = (int64_t)longest_since(earlier, overflow);
		*earlier = *overflow;
		deliver_pauses(instance, reporter, &event);
	}
}

/* Once for each file, however many processes run it. */
static void warn_of_failed_checks(struct instance *instance,
				  const struct instance_state *state)
{
	const struct names *checks = &runtime_of(instance)->failed_checks;
	struct file_notes *notes = file_notes(instance->file);
	uint32_t unreported = state->failed_checks & ~notes->warned_checks;

	for (size_t i = 0; i < checks->count; i++)
		if (unreported & 1U << i)
			log_line("pid %u, %s: %s", instance->key.process.pid,
				 file_path(instance->file), checks->items[i]);
	if (unreported & 1U << CHECK_ROOM_FOR_STACKS)
		log_line("pid %u: the ring buffer had no room for some stacks, "
			 "so they are left empty; raise --ring-size",
			 instance->key.process.pid);
	notes->warned_checks |= unreported;
}

static int64_t open_pause_ns(const struct instance_state *state, int64_t now)
{
	return state->open_since && (int64_t)state->open_since < now ?
		       now - (int64_t)state->open_since :
		       UNKNOWN;
}

void instance_read_state(struct instance *instance,
			 const struct reporter *reporter,
			 const struct instance_state *state, int64_t now)
{
	struct process *process = instance->process;

	report_losses(instance, reporter, state, now);
	if (!process)
		return;
	warn_of_failed_checks(instance, state);
	garbage_report(instance->garbage, now, false);
	process->open_pause_ns = open_pause_ns(state, now);
	process->open_pause_generation = name_at(
		&runtime_of(instance)->generations, state->open_generation);
}

void instance_add_sample(struct instance *instance,
			 const struct reporter *reporter,
			 const counter_list *counters, int64_t now)
{
	struct gc_event event = event_at(instance, reporter, EVENT_SAMPLE, now);

	event.counters = counters->items;
	event.counter_count = counters->count;
	if (counters->count)
		deliver(reporter, &event);
}

void instance_add_estimate(struct instance *instance,
			   const struct reporter *reporter, size_t generation,
			   int64_t collections, int64_t paused_ns, int64_t now)
{
	struct gc_event event =
		event_at(instance, reporter, EVENT_ESTIMATE, now);

	event.generation =
		name_at(&runtime_of(instance)->generations, generation);
	event.collections = instance->is_uncounted ? UNKNOWN : collections;
	event.total_ns = paused_ns;
	deliver_pauses(instance, reporter, &event);
}

void instance_add_garbage(struct instance *instance,
			  const struct reporter *reporter, const char *type,
			  const struct counter counters[2], int64_t now)
{
	struct gc_event event = event_at(instance, reporter, EVENT_SAMPLE, now);

	event.type = type;
	event.counters = counters;
	event.counter_count = 2;
	deliver(reporter, &event);
}

void instance_close(struct instance *instance, const struct reporter *reporter,
		    const struct instance_state *state)
{
	struct gc_event event;

	if (instance->watcher)
		watcher_end(instance->watcher, state);
	if (state)
		instance_read_state(instance, reporter, state, instance->ended);
	garbage_report(instance->garbage, instance->ended, true);
	if (instance->gauge)
		gauge_end(instance->gauge, state);
	if (state && instance->process &&
	    instance->process->open_pause_ns != UNKNOWN) {
		event = event_at(instance, reporter, EVENT_UNFINISHED,
				 (int64_t)state->open_since);
		event.tid = state->open_tid;
		event.generation = instance->process->open_pause_generation;
		event.total_ns = event.max_ns =
			instance->process->open_pause_ns;
		deliver(reporter, &event);
	}
	event = event_at(instance, reporter, EVENT_DETACH, instance->ended);
	deliver(reporter, &event);
	instance->process = NULL;
}
