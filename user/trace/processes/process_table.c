#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"
#include "trace/kernel/cgroup.h"
#include "trace/processes/entry.h"

#define LIFECYCLE_BYTES_AT_ONCE (4 * MIB)

static int compare_keys(const void *one, const void *other)
{
	return memcmp(one, other, sizeof(struct process_key));
}

static int compare_pids(const void *one, const void *other)
{
	uint32_t first = *(const uint32_t *)one,
		 second = *(const uint32_t *)other;

	return (first > second) - (first < second);
}

static void on_ring_wakeup(void *context)
{
	const struct process_table *table = context;

	table->setup.woken(table->setup.context);
}

struct process_table *process_table_new(const struct process_table_setup *setup,
					struct problem *problem)
{
	struct process_table *table = xcalloc(1, sizeof(*table));

	table->setup = *setup;
	table->by_key.compare = compare_keys;
	table->by_pid.compare = compare_pids;
	TAILQ_INIT(&table->running);
	TAILQ_INIT(&table->ended);
	TAILQ_INIT(&table->changed);
	table->lifecycle =
		kernel_open_ring(setup->kernel, RING_OF_LIFECYCLE, setup->base,
				 (struct ring_setup){ LIFECYCLE_BYTES_AT_ONCE,
						      lifecycle_on_record,
						      on_ring_wakeup, table },
				 problem);
	if (table->lifecycle)
		return table;
	free(table);
	return NULL;
}

void process_table_free(struct process_table *table)
{
	if (!table)
		return;
	process_table_stop(table, clock_monotonic());
	LIST_FOREACH_SAFELY(entry, &table->ended, link)
		process_table_release(table, &entry->target);
	ring_free(table->lifecycle);
	VECTOR_FREE(&table->forks);
	free(table);
}

void process_table_go_live(struct process_table *table, struct launch *launch)
{
	table->live = true;
	table->launch = launch;
}

void process_table_set_helper_pid(struct process_table *table, uint32_t pid)
{
	table->setup.helper_pid = pid;
}

void process_table_stop(struct process_table *table, int64_t when)
{
	table->stopping = true;
	LIST_FOREACH_SAFELY(entry, &table->running, link)
		entry_end(entry, when);
}

void process_table_catch_up(struct process_table *table)
{
	ring_drain(table->lifecycle);
}

struct entry *entry_of(const struct target *target)
{
	return CONTAINER_OF(target, struct entry, target);
}

struct entry *entry_find(const struct process_table *table,
			 const struct process_key *key)
{
	return index_find(&table->by_key, key);
}

struct entry *entry_with_pid(const struct process_table *table, uint32_t pid)
{
	return index_find(&table->by_pid, &pid);
}

const struct target *process_table_find(const struct process_table *table,
					const struct process_key *key)
{
	return index_find(&table->by_key, key);
}

const struct target *process_table_with_pid(const struct process_table *table,
					    uint32_t pid)
{
	return index_find(&table->by_pid, &pid);
}

const struct target *process_table_next(const struct process_table *table,
					const struct target *target)
{
	const struct entry *next = target ? TAILQ_NEXT(entry_of(target), link) :
					    TAILQ_FIRST(&table->running);

	return next ? &next->target : NULL;
}

size_t process_table_running(const struct process_table *table)
{
	return table->by_pid.count;
}

int process_table_roots_running(const struct process_table *table)
{
	return table->roots_running;
}

bool is_our_own(const struct process_table *table, uint32_t pid,
		uint32_t parent)
{
	return pid == (uint32_t)getpid() || pid == table->setup.helper_pid ||
	       parent == table->setup.helper_pid;
}

bool entry_has_successor(const struct process_table *table,
			 const struct process_key *key)
{
	const struct target *owner = process_table_with_pid(table, key->pid);

	return owner && (owner->key.start > key->start ||
			 (owner->key.start == key->start &&
			  owner->key.exec > key->exec));
}

/* The offset is rounded, so that every run gives a process the same start. */
static int64_t wall_time_of_start(const struct process_key *key)
{
	int64_t offset = clock_wall_offset(CLOCK_BOOTTIME);

	return (int64_t)key->start +
	       (offset + MILLISECOND / 2) / MILLISECOND * MILLISECOND;
}

static void succeed(struct entry *entry, struct entry *previous, int64_t now)
{
	struct target *target = &entry->target, *old = &previous->target;

	if (old->key.start == target->key.start) {
		old->ended_by_exec = true;
		target->started = old->started;
		target->is_root = old->is_root;
		target->is_early = old->is_early;
		entry->table->roots_running += target->is_root;
		string_replace(&target->cgroups, old->cgroups);
		attributes_copy(&target->attributes, &old->attributes);
		target->parent = old->parent;
	}
	entry_end(previous, now);
}

struct entry *entry_add(struct process_table *table,
			const struct process_key *key, uint32_t uid,
			int64_t now)
{
	struct entry *previous = entry_with_pid(table, key->pid);
	struct entry *entry = xcalloc(1, sizeof(*entry));

	entry->table = table;
	entry->next_look = INT64_MAX;
	entry->target = (struct target){ .key = *key,
					 .tid = key->pid,
					 .uid = uid,
					 .started = wall_time_of_start(key),
					 .rss_bytes = UNKNOWN,
					 .cpu_at_birth = UNKNOWN,
					 .cpu_at_end = UNKNOWN };
	index_add(&table->by_key, entry);
	entry_mark_changed(entry);
	if (table->stopping || entry_has_successor(table, key)) {
		entry->target.ended =
			MAX(previous ? previous->target.born : 0, now);
		TAILQ_INSERT_TAIL(&table->ended, entry, link);
		return entry;
	}
	if (previous)
		succeed(entry, previous, now);
	index_add(&table->by_pid, entry);
	TAILQ_INSERT_TAIL(&table->running, entry, link);
	return entry;
}

void entry_end(struct entry *entry, int64_t when)
{
	struct process_table *table = entry->table;

	if (entry->target.ended)
		return;
	entry->target.ended = when;
	table->roots_running -= entry->target.is_root;
	index_remove(&table->by_pid, entry);
	TAILQ_REMOVE(&table->running, entry, link);
	TAILQ_INSERT_TAIL(&table->ended, entry, link);
	entry_mark_changed(entry);
}

void process_table_release(struct process_table *table,
			   const struct target *target)
{
	struct entry *entry = entry_of(target);

	index_remove(&table->by_key, entry);
	TAILQ_REMOVE(&table->ended, entry, link);
	VECTOR_FOREACH(mapped, &entry->target.files)
		file_end_use(mapped->file);
	VECTOR_FREE(&entry->target.files);
	free(entry->target.command);
	free(entry->target.cgroups);
	free(entry->target.master_command);
	attributes_free(&entry->target.attributes);
	free(entry->target.obstacle);
	free(entry);
}

void entry_mark_changed(struct entry *entry)
{
	if (!entry->queued)
		TAILQ_INSERT_TAIL(&entry->table->changed, entry, changed_link);
	entry->queued = true;
}

const struct target *process_table_take_changed(struct process_table *table)
{
	struct entry *entry = TAILQ_FIRST(&table->changed);

	if (!entry)
		return NULL;
	TAILQ_REMOVE(&table->changed, entry, changed_link);
	entry->queued = false;
	return &entry->target;
}

bool process_table_take_fork(struct process_table *table, struct fork *fork)
{
	if (table->forks_taken == table->forks.count) {
		table->forks_taken = table->forks.count = 0;
		return false;
	}
	*fork = table->forks.items[table->forks_taken++];
	return true;
}

void entry_add_file(struct entry *entry, const struct mapped_file *mapped)
{
	VECTOR_FOREACH(known, &entry->target.files) {
		if (known->file != mapped->file)
			continue;
		if (!known->mapping.executable)
			known->mapping = mapped->mapping;
		if (!known->moved_to)
			known->moved_from = mapped->moved_from;
		known->moved_to = MAX(known->moved_to, mapped->moved_to);
		file_end_use(mapped->file);
		return;
	}
	VECTOR_PUSH(&entry->target.files, *mapped);
}

bool entry_has_file_in_state(const struct entry *entry, enum file_state state)
{
	VECTOR_FOREACH(mapped, &entry->target.files)
		if (file_state(mapped->file) == state &&
		    !file_hangs(mapped->file))
			return true;
	return false;
}

static void note_change_of(struct entry *entry, size_t place)
{
	__typeof__(entry->target.files) *files = &entry->target.files;
	struct file *file = files->items[place].file;

	entry_mark_changed(entry);
	if (file_state(file) == FILE_IDLE)
		look_at(entry, true);
	if (file_state(file) != FILE_NO_RUNTIME)
		return;
	files->items[place] = files->items[--files->count];
	file_end_use(file);
}

void process_table_on_file_changed(struct process_table *table,
				   const struct file *file)
{
	struct entry *entry;

	TAILQ_FOREACH(entry, &table->running, link)
		for (size_t i = entry->target.files.count; i-- > 0;)
			if (entry->target.files.items[i].file == file)
				note_change_of(entry, i);
}

static bool command_passes(const struct entry *entry)
{
	struct process_filter filter = entry->table->setup.filter;

	if (entry->long_command == LONG_COMMAND_DIFFERS)
		return false;
	if (entry->long_command == LONG_COMMAND_MATCHES)
		filter.match = NULL;
	return filter_passes_command(&filter, entry->target.command);
}

static bool place_passes(const struct process_filter *filter,
			 const struct target *target)
{
	return (!filter->cgroup ||
		cgroup_is_within(target->cgroups, filter->cgroup)) &&
	       filter_passes_container(filter, &target->attributes);
}

bool entry_is_ruled_out(const struct entry *entry)
{
	const struct target *target = &entry->target;

	if (entry->kept)
		return false;
	return (target->cgroups &&
		!place_passes(&entry->table->setup.filter, target)) ||
	       (target->command && !command_passes(entry));
}

bool target_passes_filters(const struct target *target)
{
	const struct entry *entry = entry_of(target);
	const struct process_filter *filter = &entry->table->setup.filter;
	bool needs_cgroups = filter->cgroup || filter->container;
	bool needs_command = filter->match || filter->exclude;

	return entry->kept || ((!needs_cgroups || target->cgroups) &&
			       (!needs_command || target->command) &&
			       !entry_is_ruled_out(entry));
}

void target_keep(const struct target *target)
{
	entry_of(target)->kept = true;
}

void target_touch(const struct target *target)
{
	entry_mark_changed(entry_of(target));
}

bool target_is_being_examined(const struct target *target)
{
	const struct entry *entry = entry_of(target);

	return !target->ended && !entry->hung &&
	       (entry->looking || entry_has_file_in_state(entry, FILE_OPENING));
}
