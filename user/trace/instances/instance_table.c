#include <search.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "trace/instances/stack_namer.h"
#include "trace/instances/watcher.h"

struct user {
	uint32_t uid;
	int traced;
	bool warned;
};

static int compare_keys(const void *one, const void *other)
{
	return memcmp(one, other, sizeof(struct process_key));
}

static int compare_uids(const void *one, const void *other)
{
	return memcmp(one, other, sizeof(uint32_t));
}

static void on_ring_wakeup(void *context)
{
	const struct instance_table *table = context;

	table->setup.woken(table->setup.context);
}

struct instance_table *instance_table_new(
	const struct instance_table_setup *setup, struct problem *problem)
{
	struct instance_table *table = xcalloc(1, sizeof(*table));

	table->setup = *setup;
	table->reporter.host = setup->host;
	table->by_key.compare = compare_keys;
	table->users.compare = compare_uids;
	TAILQ_INIT(&table->running);
	TAILQ_INIT(&table->ending);
	/* One drain can empty a full ring, were nothing added meanwhile. */
	table->pauses = kernel_open_ring(
		setup->kernel, RING_OF_PAUSES, setup->base,
		(struct ring_setup){ setup->ring_bytes, records_on_pause,
				     on_ring_wakeup, table },
		problem);
	if (table->pauses)
		return table;
	free(table);
	return NULL;
}

void instance_table_free(struct instance_table *table)
{
	if (!table)
		return;
	LIST_FOREACH_SAFELY(subject, &table->ending, link)
		subject_free(subject);
	tdestroy(table->users.root, free);
	VECTOR_FREE(&table->deferred);
	ring_free(table->pauses);
	free(table);
}

struct subject *subject_find(const struct instance_table *table,
			     const struct process_key *key)
{
	return index_find(&table->by_key, key);
}

static struct subject *subject_of(struct instance_table *table,
				  const struct target *target)
{
	struct subject *subject = subject_find(table, &target->key);

	if (subject)
		return subject;
	subject = xcalloc(1, sizeof(*subject));
	*subject = (struct subject){ target->key, target, table, .user = NULL };
	index_add(&table->by_key, subject);
	TAILQ_INSERT_TAIL(&table->running, subject, link);
	return subject;
}

void subject_free(struct subject *subject)
{
	struct instance_table *table = subject->table;

	index_remove(&table->by_key, subject);
	TAILQ_REMOVE(&table->ending, subject, link);
	if (subject->user)
		subject->user->traced--;
	VECTOR_FOREACH(instance, &subject->instances) {
		file_end_use((*instance)->file);
		auditor_free((*instance)->auditor);
		instance_free(*instance);
	}
	VECTOR_FREE(&subject->instances);
	VECTOR_FREE(&subject->probes);
	free(subject->told_reason);
	process_table_release(table->setup.processes, subject->target);
	free(subject);
}

struct mapping_record subject_mapping_of(const struct subject *subject,
					 const struct file *file)
{
	struct mapping_record mapping = { 0 };

	VECTOR_FOREACH(mapped, &subject->target->files)
		if (mapped->file == file)
			mapping = mapped->mapping;
	mapping.process = subject->key;
	return mapping;
}

static struct user *user_of(struct instance_table *table, uint32_t uid)
{
	struct user *user = index_find(&table->users, &uid);

	if (!user) {
		user = xcalloc(1, sizeof(*user));
		user->uid = uid;
		index_add(&table->users, user);
	}
	return user;
}

static bool admit(struct subject *subject)
{
	struct user *user;

	if (subject->user || subject->over_limit)
		return subject->user;
	user = user_of(subject->table, subject->target->uid);
	if (!user->uid || user->traced < PROCESSES_PER_USER) {
		subject->user = user;
		user->traced++;
		return true;
	}
	if (!user->warned)
		log_line("user %u has reached the limit of %d traced "
			 "processes, so pid %u and later ones are left out; "
			 "narrow the run with -p, --match or --cgroup",
			 user->uid, PROCESSES_PER_USER, subject->key.pid);
	user->warned = subject->over_limit = true;
	if (!subject->target->ended)
		kernel_select(subject->table->setup.kernel, &subject->key,
			      true);
	return false;
}

struct instance *subject_instance(const struct subject *subject,
				  uint32_t runtime)
{
	VECTOR_FOREACH(instance, &subject->instances)
		if ((*instance)->key.runtime == runtime)
			return *instance;
	return NULL;
}

struct instance *subject_observe(struct subject *subject, uint32_t runtime,
				 struct file *file, int64_t since)
{
	struct instance *instance = subject_instance(subject, runtime);
	const struct target *target = subject->target;

	if (instance || !file || !admit(subject))
		return instance;
	instance = xcalloc(1, sizeof(*instance));
	*instance = (struct instance){
		.key = { target->key, runtime, 0 },
		.file = file_use(file),
		.began = MAX(target->born, since),
		.ended = target->ended,
		.from_start = target->began_by_exec,
		.probed_from_birth =
			subject->table->live_since &&
			target->born >= MAX(since, subject->table->live_since),
	};
	if (target->ended)
		instance->began = MIN(instance->began, target->ended);
	cost_watch(instance, 0);
	VECTOR_PUSH(&subject->instances, instance);
	return instance;
}

static void count_as_left_out(struct subject *subject, const struct file *file)
{
	if (subject->left_out || subject->young_fork)
		return;
	subject->left_out = true;
	subject->table->left_out++;
	subject->table->left_out_runtime = file_plan(file)->runtime;
}

/* A young fork waits, since it may only be about to run another program. */
static void sample_with(struct subject *subject, struct file *file)
{
	uint32_t runtime = file_plan(file)->runtime;
	struct instance *instance;

	if (subject->young_fork || subject->target->ended ||
	    subject->table->stopping || subject_instance(subject, runtime))
		return;
	instance = subject_observe(subject, runtime, file, clock_monotonic());
	subject->table->has_had_watchers = true;
	watcher_start(subject, instance);
}

/* Another file of the runtime, such as a plugin, must not get probes then. */
static bool is_sampled_already(const struct subject *subject,
			       const struct file *file)
{
	const struct instance *instance =
		subject_instance(subject, file_plan(file)->runtime);

	return instance && instance->watcher;
}

static void trace_with(struct subject *subject,
		       const struct mapped_file *mapped)
{
	int64_t since = file_probed_since(mapped->file);

	if (!target_passes_filters(subject->target) || !admit(subject) ||
	    is_sampled_already(subject, mapped->file))
		return;
	if (subject_samples(subject, mapped)) {
		sample_with(subject, mapped->file);
		return;
	}
	if (!since)
		since = process_probes_ensure(subject, mapped);
	else if (!mapped->mapping.executable ||
		 has_moved_from_file_probes(mapped))
		return;
	if (since)
		subject_observe(subject, file_plan(mapped->file)->runtime,
				mapped->file, since);
}

static void act_on_file(struct subject *subject,
			const struct mapped_file *mapped)
{
	enum file_state state = file_state(mapped->file);

	if (state == FILE_LIVE)
		trace_with(subject, mapped);
	else if (state == FILE_TRACEABLE && subject->table->setup.survey &&
		 !subject_samples(subject, mapped))
		process_probes_ensure(subject, mapped);
	else if (state == FILE_LEFT_OUT)
		count_as_left_out(subject, mapped->file);
}

static void begin_ending(struct subject *subject)
{
	struct instance_table *table = subject->table;

	subject->is_ending = true;
	subject->young_fork &= subject->target->ended_by_exec;
	VECTOR_FOREACH(instance, &subject->instances)
		if (!(*instance)->ended)
			(*instance)->ended = subject->target->ended;
	TAILQ_REMOVE(&table->running, subject, link);
	TAILQ_INSERT_TAIL(&table->ending, subject, link);
}

void subject_update(struct subject *subject)
{
	if (subject->target->ended && !subject->is_ending)
		begin_ending(subject);
	process_probes_drop_stale(subject);
	VECTOR_FOREACH(mapped, &subject->target->files)
		act_on_file(subject, mapped);
	obstacles_tell(subject);
	VECTOR_FOREACH(item, &subject->instances) {
		struct instance *instance = *item;

		if (file_state(instance->file) != FILE_LIVE &&
		    !instance->ended) {
			instance->ended = clock_monotonic();
			subject->table->has_interrupted = true;
		}
		if (!subject->table->live_since)
			subject_fetch_symbols(subject, instance);
		if (instance->process || !subject->young_fork)
			subject_announce(subject, instance);
	}
}

static void on_fork(struct instance_table *table, const struct fork *fork)
{
	struct subject *parent = subject_of(table, fork->parent);
	struct subject *child = subject_of(table, fork->child);

	child->young_fork = table->has_young_forks = true;
	string_replace(&child->told_reason, parent->told_reason);
	process_probes_inherit(child, parent, fork);
}

/* A process keeps its probes in a library that it has closed again. */
static void on_file_changed(struct instance_table *table, struct file *file)
{
	struct subject *subject;

	process_table_on_file_changed(table->setup.processes, file);
	if (file_state(file) == FILE_CLOSING)
		TAILQ_FOREACH(subject, &table->running, link)
			if (subject->probes.count || subject->instances.count)
				target_touch(subject->target);
	file_end_use(file);
}

void instance_table_update(struct instance_table *table)
{
	struct process_table *processes = table->setup.processes;
	const struct target *target;
	struct file *file;
	struct fork fork;

	for (;;) {
		if (process_table_take_fork(processes, &fork))
			on_fork(table, &fork);
		else if ((file = file_table_take_changed(table->setup.files)))
			on_file_changed(table, file);
		else if ((target = process_table_take_changed(processes)))
			subject_update(subject_of(table, target));
		else
			return;
	}
}

void instance_table_go_live(struct instance_table *table,
			    void (*deliver)(void *context,
					    const struct gc_event *event),
			    void *context)
{
	instance_table_update(table);
	table->reporter.deliver = deliver;
	table->reporter.context = context;
	table->reporter.wall_offset = clock_wall_offset(CLOCK_MONOTONIC);
	table->live_since = clock_monotonic();
	LIST_FOREACH_SAFELY(subject, &table->running, link)
		subject_update(subject);
}

void instance_table_announce_forks(struct instance_table *table, int64_t age)
{
	int64_t now = clock_monotonic();

	instance_table_update(table);
	if (!table->has_young_forks)
		return;
	table->has_young_forks = false;
	LIST_FOREACH_SAFELY(subject, &table->running, link) {
		if (subject->young_fork && now - subject->target->born >= age) {
			subject->young_fork = false;
			subject_update(subject);
		}
		table->has_young_forks |= subject->young_fork;
	}
}

void instance_table_recheck(struct instance_table *table,
			    const struct target *target)
{
	struct subject *subject = subject_find(table, &target->key);

	if (subject)
		process_probes_recheck(subject);
}

bool instance_table_is_placing(const struct instance_table *table,
			       const struct target *target)
{
	const struct subject *subject = subject_find(table, &target->key);

	if (!subject)
		return false;
	VECTOR_FOREACH(instance, &subject->instances)
		if (!namer_is_ready((*instance)->namer) ||
		    watcher_is_starting((*instance)->watcher))
			return true;
	return process_probes_are_placing(subject);
}

bool instance_table_awaits_start(const struct instance_table *table,
				 const struct target *target)
{
	const struct subject *subject = subject_find(table, &target->key);

	return subject && process_probes_await_start(subject);
}

bool instance_table_traces(const struct instance_table *table,
			   const struct target *target)
{
	const struct subject *subject = subject_find(table, &target->key);

	return subject && subject->instances.count;
}

bool instance_table_has_probed(const struct instance_table *table,
			       const struct target *target,
			       const struct file *file)
{
	const struct subject *subject = subject_find(table, &target->key);

	return subject &&
	       (file_probed_since(file) || process_probes_since(subject, file));
}

size_t instance_table_left_out(const struct instance_table *table,
			       uint32_t *runtime)
{
	*runtime = table->left_out_runtime;
	return table->left_out;
}
