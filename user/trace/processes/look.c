/* Reads one process's title, cgroups and mappings. That takes a lock which the
 * process can hold for ever, so it is a worker's job. */
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "trace/kernel/procfs.h"
#include "trace/processes/entry.h"

/* Workers retitle themselves soon after the fork, and seldom later. */
#define SOONEST_LOOK_AGAIN (50 * MILLISECOND)
#define LATEST_LOOK_AGAIN (60 * SECOND)

struct look {
	struct job job;
	struct process_table *table;
	struct process_key key;
	bool at_mappings;
	uint32_t tid;
	char *command;
	char *cgroups;
	mapping_list mappings;
};

static void read_through_thread(struct look *look, uint32_t tid)
{
	look->tid = tid;
	look->command = procfs_command(tid);
	look->cgroups = procfs_cgroups(tid);
	if (look->at_mappings)
		kernel_list_mappings(look->table->setup.kernel, look->key.pid,
				     tid, &look->mappings);
}

static void run_look(struct job *job)
{
	struct look *look = CONTAINER_OF(job, struct look, job);
	uint32_t other;

	read_through_thread(look, look->key.pid);
	/* Once its first thread has exited, a process shows nothing there. */
	if (look->command || look->mappings.count ||
	    !(other = procfs_other_thread(look->key.pid)))
		return;
	free(look->cgroups);
	read_through_thread(look, other);
}

/* A file whose code has all been moved shows as its first pages, followed by
 * code that is not the file's. */
static bool may_hold_a_runtime(const mapping_list *all,
			       const struct mapping_record *mapping)
{
	const struct mapping_record *next = mapping + 1;

	return mapping->file.inode &&
	       (mapping->executable ||
		(next < all->items + all->count && next->executable &&
		 next->start == mapping->end &&
		 next->file.inode != mapping->file.inode));
}

static void replace_files(struct entry *entry, const struct look *look)
{
	struct target *target = &entry->target;
	__typeof__(target->files) old = target->files;

	memset(&target->files, 0, sizeof(target->files));
	VECTOR_FOREACH(mapping, &look->mappings) {
		struct mapped_file mapped = { NULL, *mapping };

		if (may_hold_a_runtime(&look->mappings, mapping))
			mapped.file = file_table_use_mapped(
				entry->table->setup.files, mapping, look->tid,
				target->uid);
		if (mapped.file)
			entry_add_file(entry, &mapped);
	}
	VECTOR_FOREACH(mapped, &old)
		file_end_use(mapped->file);
	VECTOR_FREE(&old);
}

static void look_again_by(struct entry *entry, int64_t when)
{
	entry->next_look = MIN(entry->next_look, when);
	entry->table->next_look = MIN(entry->table->next_look, when);
}

void target_look_again_within(const struct target *target, int64_t ns)
{
	struct entry *entry = entry_of(target);

	look_again_by(entry, entry->looked_at + ns);
}

void look_plan_next(struct entry *entry)
{
	int64_t now = clock_monotonic(), born = entry->target.born;
	int64_t wait = born ? 3 * (now - born) : LATEST_LOOK_AGAIN;
	int64_t when =
		now + MIN(MAX(wait, SOONEST_LOOK_AGAIN), LATEST_LOOK_AGAIN);

	entry->looked_at = now;
	entry->next_look = INT64_MAX;
	/* Round later rechecks down to a whole second. Finding the due ones
	 * walks every process, so one walk serves many. */
	look_again_by(entry, wait > SECOND ? when - when % SECOND : when);
}

static void apply_look(struct entry *entry, const struct look *look)
{
	struct target *target = &entry->target;
	bool passed = target_passes_filters(target);

	/* An exec has begun, and its record is on the way. */
	if (look->mappings.count &&
	    look->mappings.items[0].process.exec != target->key.exec)
		return;
	if (look->command) {
		target->tid = look->tid;
		string_replace(&target->command, look->command);
	}
	/* An exiting process shows the root cgroup in place of its own. */
	if (look->cgroups && (look->command || look->mappings.count))
		string_replace(&target->cgroups, look->cgroups);
	if (target_passes_filters(target)) {
		if (look->mappings.count)
			replace_files(entry, look);
		else if (!passed)
			entry->mappings_stale = true;
	}
	look_plan_next(entry);
	entry_mark_changed(entry);
}

static void look_done(struct job *job)
{
	struct look *look = CONTAINER_OF(job, struct look, job);
	struct process_table *table = look->table;
	struct entry *entry;

	process_table_catch_up(table);
	entry = entry_find(table, &look->key);
	if (entry) {
		entry->looking = entry->hung = false;
		/* What a process showed before its exit still holds. */
		if (!entry->target.ended ||
		    !entry_with_pid(table, look->key.pid))
			apply_look(entry, look);
		if (entry->mappings_stale)
			look_at(entry, true);
	}
	free(look->command);
	free(look->cgroups);
	VECTOR_FREE(&look->mappings);
	free(look);
}

static void look_hangs(struct job *job)
{
	const struct look *look = CONTAINER_OF(job, struct look, job);
	struct entry *entry = entry_find(look->table, &look->key);

	if (!entry)
		return;
	entry->hung = true;
	log_line("cannot examine pid %u: reading its memory hangs; it will be "
		 "traced if that changes",
		 look->key.pid);
}

void look_at(struct entry *entry, bool at_mappings)
{
	struct look *look;

	entry->mappings_stale |= at_mappings;
	if (entry->looking || entry->target.ended)
		return;
	look = xcalloc(1, sizeof(*look));
	*look = (struct look){
		.job = { .owner = entry->target.uid,
			 .run = run_look,
			 .late = look_hangs,
			 .done = look_done },
		.table = entry->table,
		.key = entry->target.key,
		.at_mappings = entry->mappings_stale,
	};
	entry->looking = true;
	entry->mappings_stale = false;
	workers_submit(entry->table->setup.workers, &look->job);
}

void target_look_at_mappings(const struct target *target)
{
	look_at(entry_of(target), true);
}

/* A process without a runtime matters only if a new title may make it match. */
void process_table_tick(struct process_table *table)
{
	int64_t now = clock_monotonic();
	struct entry *entry;

	if (now < table->next_look)
		return;
	table->next_look = INT64_MAX;
	TAILQ_FOREACH(entry, &table->running, link) {
		if (now < entry->next_look) {
			table->next_look =
				MIN(table->next_look, entry->next_look);
			continue;
		}
		entry->next_look = INT64_MAX;
		if (entry->target.files.count || entry->kept ||
		    !target_passes_filters(&entry->target))
			look_at(entry, false);
	}
}
