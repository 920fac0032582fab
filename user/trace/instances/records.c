/* Hands what the kernel reports to the instances: the ring's records, and the
 * totals in their states. Closes an instance once its last record is in. */
#include <sys/param.h>

#include "base/clock.h"
#include "trace/instances/attachment.h"
#include "trace/instances/gauge.h"
#include "trace/instances/stack_namer.h"
#include "trace/instances/watcher.h"

/* A process that collects is worth a fresh look at its title this often. */
#define BUSY_LOOK_AGAIN (2 * SECOND)

/* A hit can be read before its process's fork or exec, or without it. */
static struct subject *subject_that_hit(struct instance_table *table,
					const struct instance_key *key,
					int64_t hit_at)
{
	struct process_table *processes = table->setup.processes;
	struct subject *subject = subject_find(table, &key->process);
	struct instance_state state;

	if (subject)
		return subject;
	process_table_catch_up(processes);
	if (!process_table_find(processes, &key->process) &&
	    kernel_read_state(table->setup.kernel, key, &state))
		process_table_adopt(processes, &key->process, hit_at);
	instance_table_update(table);
	return subject_find(table, &key->process);
}

static struct instance *instance_that_hit(struct subject *subject,
					  uint32_t runtime, uint32_t slot,
					  int64_t hit_at)
{
	struct instance *instance = subject_observe(
		subject, runtime,
		file_table_with_slot(subject->table->setup.files, slot,
				     runtime),
		hit_at);

	if (!instance)
		return NULL;
	if (!instance->process) {
		instance->began = MIN(instance->began, hit_at);
		subject_announce(subject, instance);
	}
	target_look_again_within(subject->target, BUSY_LOOK_AGAIN);
	return instance;
}

static void add_record(struct subject *subject, struct instance *instance,
		       const struct record_header *header)
{
	if (header->kind == RECORD_CODE)
		namer_add_piece(namer_of(subject, instance),
				(const void *)header);
	else if (header->kind == RECORD_GARBAGE)
		garbage_add(subject, instance, (const void *)header);
	else if (header->kind == RECORD_PAUSE ||
		 header->kind == RECORD_UNFINISHED)
		instance_add_record(instance, &subject->table->reporter,
				    (const void *)header);
	else if (instance->watcher)
		watcher_add_record(instance->watcher, (const void *)header);
	/* Counters that the runtime keeps are counted from the first poll. */
	if (!instance->received++)
		poll_if_due(subject, instance);
}

void records_on_pause(void *context, const struct record_header *header)
{
	const struct pause_record *pause = (const void *)header;
	bool is_pause =
		header->kind != RECORD_CODE && header->kind != RECORD_GARBAGE;
	struct instance_record head =
		is_pause ?
			(struct instance_record){
				.key = { pause->process, pause->runtime, 0 },
				.plan = pause->plan,
				.pause_start = pause->start
			} :
			*(const struct instance_record *)header;
	int64_t time = (int64_t)head.pause_start;
	struct subject *subject = subject_that_hit(context, &head.key, time);
	struct instance *instance =
		subject ? instance_that_hit(subject, head.key.runtime,
					    (uint32_t)head.plan, time) :
			  NULL;

	if (instance)
		add_record(subject, instance, header);
}

struct state_sweep {
	struct instance_table *table;
	int64_t now;
};

/* The kernel copies a state in no certain order, so it may hold a lost pause
 * but not yet its time. The time is sure to be in a second copy. */
static struct instance_state with_whole_losses(
	struct kernel *kernel, const struct instance_key *key,
	const struct instance_state *first)
{
	struct instance_state second, whole = *first;
	bool has_losses = false;

	for (size_t i = 0; i < MAX_GENERATIONS; i++)
		has_losses |= first->overflows[i].pauses > 0;
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	if (!has_losses || !kernel_read_state(kernel, key, &second))
		return whole;
	for (size_t i = 0; i < MAX_GENERATIONS; i++) {
		whole.overflows[i] = second.overflows[i];
		whole.overflows[i].pauses = first->overflows[i].pauses;
	}
	return whole;
}

static void on_state(void *context, const struct instance_key *key,
		     const struct instance_state *state)
{
	const struct state_sweep *sweep = context;
	struct instance_table *table = sweep->table;
	int64_t first_hit = (int64_t)state->first_hit;
	struct subject *subject;
	struct instance *instance;
	struct instance_state whole;

	if (!first_hit)
		return;
	subject = subject_that_hit(table, key, first_hit);
	instance = subject ? subject_instance(subject, key->runtime) : NULL;
	if (subject && (!instance || !instance->process))
		instance = instance_that_hit(subject, key->runtime, state->plan,
					     first_hit);
	if (!instance) {
		kernel_delete_state(table->setup.kernel, key);
		return;
	}
	whole = with_whole_losses(table->setup.kernel, key, state);
	instance_read_state(instance, &table->reporter, &whole,
			    instance->ended ? instance->ended : sweep->now);
	if (instance->watcher)
		watcher_note_state(instance->watcher, state);
	cost_watch(instance, state->hits);
	if (!instance->being_polled && !instance->ended)
		poll_state(subject, instance, state, sweep->now);
	poll_if_due(subject, instance);
}

/* The audits and the gauges both go by this one reading of each CPU clock. */
static void refresh_usage(const struct instance_table *table)
{
	struct subject *subject;

	TAILQ_FOREACH(subject, &table->running, link) {
		if (subject->instances.count)
			subject->cpu_ns = kernel_cpu_time(subject->key.pid);
		VECTOR_FOREACH(instance, &subject->instances)
			if ((*instance)->process)
				(*instance)->process->rss_bytes =
					subject->target->rss_bytes;
	}
}

void instance_table_read_states(struct instance_table *table)
{
	struct state_sweep sweep = { table, clock_monotonic() };

	instance_table_update(table);
	kernel_next_epoch(table->setup.kernel);
	kernel_for_each_state(table->setup.kernel, on_state, &sweep);
	refresh_usage(table);
	watchers_report(table, sweep.now);
	auditors_read_if_due(table);
	if (!table->stopping)
		gauges_read_if_due(table);
}

/* What the user named always counts, and so does what still runs at the end. */
static bool was_brief(const struct subject *subject)
{
	const struct target *target = subject->target;

	return target->born && target->ended && !target->is_root &&
	       !subject->table->stopping &&
	       target->ended - target->born < BRIEF_LIFE;
}

/* Says whether it is closed and freed. */
static bool close_if_complete(struct subject *subject,
			      struct instance *instance, bool force)
{
	struct instance_table *table = subject->table;
	struct instance_state state;
	bool was_hit =
		kernel_read_state(table->setup.kernel, &instance->key, &state);

	if (was_hit && instance->received < state.submitted && !force)
		return false;
	/* Its file's probes went, but came back before it was closed. */
	if (was_hit && (int64_t)state.open_since >= instance->ended)
		instance->ended = MAX(instance->ended, subject->target->ended);
	if (!instance->process && (was_hit || !subject->young_fork))
		subject_announce(subject, instance);
	if (was_hit)
		poll_state(subject, instance, &state, instance->ended);
	if (instance->auditor)
		auditor_end(instance->auditor, was_hit ? &state : NULL);
	if (instance->process)
		instance->process->was_brief = was_brief(subject);
	instance_close(instance, &table->reporter, was_hit ? &state : NULL);
	if (was_hit)
		kernel_delete_state(table->setup.kernel, &instance->key);
	file_end_use(instance->file);
	auditor_free(instance->auditor);
	instance_free(instance);
	return true;
}

static void close_ended_of(struct subject *subject, bool force)
{
	__typeof__(subject->instances) *instances = &subject->instances;

	for (size_t i = instances->count; i-- > 0;) {
		if (!instances->items[i]->ended)
			continue;
		if (close_if_complete(subject, instances->items[i], force))
			instances->items[i] =
				instances->items[--instances->count];
		else
			subject->table->has_interrupted |= !subject->is_ending;
	}
}

/* All of a short process's pauses may be in its overflow totals, and none in
 * the ring. */
static void observe_unseen_states(struct subject *subject)
{
	const struct instance_table_setup *setup = &subject->table->setup;

	for (uint32_t runtime = 0; runtime < runtime_count; runtime++) {
		struct instance_key key = { subject->key, runtime, 0 };
		struct instance_state state;

		if (!file_table_has_had(setup->files, runtime) ||
		    subject_instance(subject, runtime) ||
		    !kernel_read_state(setup->kernel, &key, &state))
			continue;
		if (!subject_observe(subject, runtime,
				     file_table_with_slot(setup->files,
							  state.plan, runtime),
				     (int64_t)state.first_hit))
			kernel_delete_state(setup->kernel, &key);
	}
}

static void close_ended(struct instance_table *table, bool force)
{
	instance_table_update(table);
	if (table->has_interrupted) {
		table->has_interrupted = false;
		LIST_FOREACH_SAFELY(subject, &table->running, link) {
			close_ended_of(subject, force);
			subject_update(subject);
		}
	}
	LIST_FOREACH_SAFELY(subject, &table->ending, link) {
		observe_unseen_states(subject);
		close_ended_of(subject, force);
		if (!subject->instances.count)
			subject_free(subject);
	}
}

void instance_table_drain(struct instance_table *table)
{
	table->reporter.wall_offset = clock_wall_offset(CLOCK_MONOTONIC);
	instance_table_update(table);
	attachments_apply_if_due(table);
	ring_drain(table->pauses);
	close_ended(table, false);
}

void instance_table_close_all(struct instance_table *table)
{
	if (!TAILQ_EMPTY(&table->running))
		cost_tell_of_removal(table);
	table->stopping = true;
	instance_table_update(table);
	attachments_apply_if_due(table);
	ring_drain(table->pauses);
	close_ended(table, true);
}
