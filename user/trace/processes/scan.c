/* Lists all processes. Records are lost when their ring is full, so the scan
 * adds new processes, drops dead ones, and has the mappings reread of any whose
 * executable memory has changed size. */
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "trace/kernel/procfs.h"
#include "trace/kernel/shortage.h"
#include "trace/processes/entry.h"

#define BLOCKED_LOOK_AGAIN (5 * SECOND)
/* A process can slip past one scan while its first thread exits. */
#define SCANS_TO_MISS 2

static struct entry *adopt(struct process_table *table,
			   const struct task_record *task)
{
	struct entry *entry =
		entry_add(table, &task->process, task->uid, clock_monotonic());

	entry->target.is_early = !table->live;
	entry->target.born = table->live ? clock_monotonic() : 0;
	return entry;
}

const struct target *process_table_adopt(struct process_table *table,
					 const struct process_key *key,
					 int64_t seen_at)
{
	struct entry *entry = entry_add(table, key, 0, seen_at);

	entry->target.born = seen_at;
	look_at(entry, true);
	return &entry->target;
}

static bool is_newcomer_in_scope(const struct process_table *table,
				 const struct task_record *task)
{
	if (is_our_own(table, task->process.pid, task->parent) ||
	    entry_has_successor(table, &task->process))
		return false;
	return table->setup.whole_host || entry_with_pid(table, task->parent) ||
	       kernel_is_selected(table->setup.kernel, &task->process);
}

/* A process whose first thread has exited is listed once for each other one. */
static void refresh(struct entry *entry, const struct task_record *task)
{
	struct target *target = &entry->target;
	bool retry = entry_has_file_in_state(entry, FILE_BLOCKED) &&
		     clock_monotonic() - entry->looked_at > BLOCKED_LOOK_AGAIN;
	bool at_mappings = retry || entry->code_pages != task->code_pages;

	if (entry->scans_missed < 0)
		return;
	entry->scans_missed = -1;
	if (at_mappings || entry->cgroup_id != task->cgroup ||
	    target->tid != task->tid)
		look_at(entry, at_mappings);
	target->uid = task->uid;
	target->rss_bytes = (int64_t)task->resident_pages * getpagesize();
	entry->code_pages = task->code_pages;
	entry->cgroup_id = task->cgroup;
}

/* Says whether it adopted any: their children may come earlier in the list. */
static bool match_tasks(struct process_table *table, const task_list *tasks)
{
	bool adopted = false;

	VECTOR_FOREACH(task, tasks) {
		struct entry *entry = entry_find(table, &task->process);

		if (!entry && is_newcomer_in_scope(table, task)) {
			if (!table->setup.whole_host)
				kernel_select(table->setup.kernel,
					      &task->process, false);
			entry = adopt(table, task);
			adopted = true;
		}
		if (entry && !entry->target.ended)
			refresh(entry, task);
	}
	return adopted;
}

static int list_tasks(struct process_table *table, task_list *tasks,
		      struct problem *problem)
{
	int error = kernel_list_tasks(table->setup.kernel, tasks);
	struct problem cause;

	process_table_catch_up(table);
	if (!error)
		return 0;
	VECTOR_FREE(tasks);
	if (!explain_shortage(-error, &cause))
		problem_set(&cause, "%s; check that no policy limits BPF",
			    strerror(-error));
	return FAIL(problem, "cannot list the processes: %s", cause.text);
}

int process_table_scan(struct process_table *table, struct problem *problem)
{
	task_list tasks;

	if (list_tasks(table, &tasks, problem))
		return -1;
	while (match_tasks(table, &tasks) && !table->setup.whole_host)
		continue;
	VECTOR_FREE(&tasks);
	LIST_FOREACH_SAFELY(entry, &table->running, link) {
		if (++entry->scans_missed < SCANS_TO_MISS)
			continue;
		kernel_deselect(table->setup.kernel, &entry->target.key);
		entry_end(entry, clock_monotonic());
	}
	return 0;
}

const char *process_table_blind_spot(void)
{
	return procfs_hides_the_host() ?
		       " in this PID namespace (to see the host's, a container "
		       "needs --pid=host or hostPID: true)" :
		       "";
}

int process_table_add_root(struct process_table *table, uint32_t pid,
			   struct problem *problem)
{
	uint32_t process = procfs_process_of(pid);
	struct entry *entry = NULL;
	task_list tasks;

	if (list_tasks(table, &tasks, problem))
		return -1;
	VECTOR_FOREACH(task, &tasks) {
		if (task->process.pid != process || entry)
			continue;
		kernel_select(table->setup.kernel, &task->process, false);
		entry = entry_with_pid(table, process);
		if (!entry)
			entry = adopt(table, task);
	}
	VECTOR_FREE(&tasks);
	if (!entry && process)
		return FAIL(
			problem,
			"process %u runs no program: it is a kernel thread, or "
			"has exited; `gctrace list` shows what can be traced",
			pid);
	if (!entry)
		return FAIL(problem,
			    "there is no process %u%s; `gctrace list` shows "
			    "what can be traced",
			    pid, process_table_blind_spot());
	table->roots_running += !entry->target.is_root;
	entry->target.is_root = true;
	return 0;
}
