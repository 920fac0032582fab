/* Applies the ring's records of forks, execs and exits to the table. */
#include <sys/param.h>

#include "base/clock.h"
#include "trace/kernel/procfs.h"
#include "trace/processes/entry.h"
#include "trace/processes/launch.h"
#include "trace/processes/origin.h"

/* A program this young is still loading, and ptrace interrupts nothing. */
#define CATCH_YOUNGER_THAN (20 * MILLISECOND)

static void inherit(struct entry *child, const struct entry *parent)
{
	string_replace(&child->target.command, parent->target.command);
	string_replace(&child->target.cgroups, parent->target.cgroups);
	target_inherit_origin(&child->target, &parent->target);
	child->target.rss_bytes = parent->target.rss_bytes;
	child->target.is_early = !child->table->live && parent->target.is_early;
	child->kept = parent->kept;
	child->long_command = parent->long_command;
	child->code_pages = parent->code_pages;
	child->cgroup_id = parent->cgroup_id;
	VECTOR_FOREACH(mapped, &parent->target.files) {
		file_use(mapped->file);
		entry_add_file(child, mapped);
	}
	look_plan_next(child);
}

static void on_fork(struct process_table *table,
		    const struct lifecycle_record *record)
{
	const struct entry *parent = entry_find(table, &record->parent);
	struct entry *child;

	if (is_our_own(table, record->process.pid, record->parent.pid) ||
	    entry_find(table, &record->process))
		return;
	if (parent && parent->target.ended)
		parent = NULL;
	child = entry_add(table, &record->process, record->uid,
			  (int64_t)record->time);
	child->target.born = (int64_t)record->time;
	child->target.parent = record->parent.pid;
	child->target.cpu_at_birth = 0;
	child->target.count_at_fork = record->count;
	if (parent) {
		inherit(child, parent);
		VECTOR_PUSH(&table->forks,
			    ((struct fork){ &parent->target, &child->target,
					    record->has_perf_events,
					    record->is_vfork }));
	}
	if (!parent || parent->looking || parent->target.obstacle)
		look_at(child, true);
}

static void on_exec(struct process_table *table,
		    const struct lifecycle_record *record)
{
	struct process_key before = { record->process.pid,
				      record->process.exec - 1,
				      record->process.start };
	struct entry *entry = entry_find(table, &record->process);
	struct entry *earlier = entry_find(table, &before);

	if (record->process.pid == table->setup.helper_pid)
		return;
	if (table->launch &&
	    clock_monotonic() - (int64_t)record->time < CATCH_YOUNGER_THAN)
		launch_catch(table->launch, record->process.pid);
	if (!entry)
		entry = entry_add(table, &record->process, record->uid,
				  (int64_t)record->time);
	entry->target.born = (int64_t)record->time;
	entry->target.began_by_exec = true;
	entry->target.cpu_at_birth = (int64_t)record->cpu_ns;
	if (earlier)
		earlier->target.cpu_at_end = (int64_t)record->cpu_ns;
	free(entry->target.command);
	entry->target.command = command_from_arguments(
		record->command, MIN(record->command_length, MAX_COMMAND));
	target_name_workload(&entry->target);
	look_at(entry, true);
}

static void on_exit_of(struct process_table *table,
		       const struct lifecycle_record *record)
{
	struct entry *entry = entry_with_pid(table, record->process.pid);

	if (!entry || entry->target.key.start != record->process.start)
		return;
	if (entry->target.key.exec == record->process.exec)
		entry->target.count_at_exit = record->count;
	entry->target.cpu_at_end = (int64_t)record->cpu_ns;
	entry->target.wait_status = record->wait_status;
	entry->target.was_oom_killed = record->was_oom_killed;
	entry_end(entry, (int64_t)record->time);
}

void lifecycle_on_record(void *context, const struct record_header *header)
{
	const struct lifecycle_record *record = (const void *)header;
	struct process_table *table = context;

	if (table->stopping)
		return;
	if (header->kind == RECORD_FORK)
		on_fork(table, record);
	else if (header->kind == RECORD_EXEC)
		on_exec(table, record);
	else if (header->kind == RECORD_EXIT)
		on_exit_of(table, record);
}
