/* Learns which processes there are and what they map: from events, and from a
 * census that mends whatever the events missed. */
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"
#include "trace/kernel/procfs.h"
#include "trace/processes/process_table.h"

/* Workers retitle themselves soon after the fork, and seldom later. */
#define SOONEST_LOOK_AGAIN (50 * MILLISECOND)
#define LATEST_LOOK_AGAIN (60 * SECOND)
#define BLOCKED_LOOK_AGAIN (5 * SECOND)
/* A process can slip past one census while its first thread exits. */
#define CENSUSES_TO_MISS 2

struct look {
	struct job job;
	struct targets *targets;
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
		kernel_list_mappings(look->targets->kernel, look->key.pid, tid,
				     &look->mappings);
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

static void replace_files(struct targets *targets, struct target *target,
			  const struct look *look)
{
	__typeof__(target->files) old = target->files;

	memset(&target->files, 0, sizeof(target->files));
	VECTOR_FOREACH(mapping, &look->mappings) {
		struct file *file = files_use_mapped(targets->files, mapping,
						     look->tid, target->uid);

		if (file)
			target_add_file(targets, target, file);
	}
	VECTOR_FOREACH(file, &old)
		files_end_use(targets->files, *file);
	VECTOR_FREE(&old);
}

void discovery_look_again_by(struct targets *targets, struct target *target,
			     int64_t when)
{
	target->next_look = MIN(target->next_look, when);
	targets->next_look = MIN(targets->next_look, when);
}

static void plan_next_look(struct targets *targets, struct target *target)
{
	int64_t now = clock_monotonic();
	int64_t wait =
		target->born ? 3 * (now - target->born) : LATEST_LOOK_AGAIN;
	int64_t when =
		now + MIN(MAX(wait, SOONEST_LOOK_AGAIN), LATEST_LOOK_AGAIN);

	target->looked_at = now;
	target->next_look = INT64_MAX;
	/* Distant ones fall together, since finding any means visiting all. */
	discovery_look_again_by(targets, target,
				wait > SECOND ? when - when % SECOND : when);
}

static void apply_look(struct targets *targets, struct target *target,
		       const struct look *look)
{
	bool passed = target_passes_filters(targets, target);

	/* An exec has begun, and its event is on the way. */
	if (look->mappings.count &&
	    look->mappings.items[0].exec != target->key.exec)
		return;
	target->first_thread_gone = look->tid != target->key.pid;
	if (look->command)
		string_replace(&target->command, look->command);
	/* An exiting process shows the root cgroup in place of its own. */
	if (look->cgroups && (look->command || look->mappings.count))
		string_replace(&target->cgroups, look->cgroups);
	if (target_passes_filters(targets, target)) {
		if (look->mappings.count)
			replace_files(targets, target, look);
		else if (!passed)
			target->mappings_stale = true;
	}
	plan_next_look(targets, target);
	watch_update(targets, target);
}

static void look_done(struct job *job)
{
	struct look *look = CONTAINER_OF(job, struct look, job);
	struct targets *targets = look->targets;
	struct target *target;

	targets->catch_up(targets);
	target = targets_find(targets, &look->key);
	if (target) {
		target->looking = target->hung = false;
		/* What a process showed before its exit still holds. */
		if (!target->ended ||
		    !targets_with_pid(targets, target->key.pid))
			apply_look(targets, target, look);
		if (target->mappings_stale)
			discovery_look_at(targets, target, true);
	}
	free(look->command);
	free(look->cgroups);
	VECTOR_FREE(&look->mappings);
	free(look);
}

static void look_hangs(struct job *job)
{
	const struct look *look = CONTAINER_OF(job, struct look, job);
	struct target *target = targets_find(look->targets, &look->key);

	if (!target)
		return;
	target->hung = true;
	log_line("cannot examine pid %u: reading its memory hangs; it will be "
		 "traced if that changes",
		 target->key.pid);
}

void discovery_look_at(struct targets *targets, struct target *target,
		       bool at_mappings)
{
	struct look *look;

	target->mappings_stale |= at_mappings;
	if (target->looking || target->ended || targets->stopping)
		return;
	look = xcalloc(1, sizeof(*look));
	*look = (struct look){
		.job = { .owner = target->uid,
			 .run = run_look,
			 .late = look_hangs,
			 .done = look_done },
		.targets = targets,
		.key = target->key,
		.at_mappings = target->mappings_stale,
	};
	target->looking = true;
	target->mappings_stale = false;
	workers_submit(targets->workers, &look->job);
}

static bool has_file_in_state(const struct target *target,
			      enum file_state state)
{
	VECTOR_FOREACH(file, &target->files)
		if ((*file)->state == state && !(*file)->hung)
			return true;
	return false;
}

/* Whether there is nothing left to wait for before its probes are in place. */
static bool target_is_settled(const struct target *target)
{
	return target->ended || target->hung ||
	       (!target->looking && !hot_is_placing(target) &&
		!has_file_in_state(target, FILE_OPENING));
}

bool discovery_has_settled(const struct targets *targets)
{
	const struct target *target;

	TAILQ_FOREACH_REVERSE(target, &targets->running, target_list, link)
	if (target->is_early && !target_is_settled(target))
		return !workers_busy(targets->workers);
	return true;
}

enum readiness discovery_readiness(const struct targets *targets, uint32_t pid)
{
	const struct target *target = targets_with_pid(targets, pid);

	if (target && !target_is_settled(target) &&
	    workers_busy(targets->workers))
		return STILL_LOOKING;
	if (!target || !target->files.count)
		return READY_WITHOUT_RUNTIME;
	VECTOR_FOREACH(file, &target->files)
		if (!file_plan(*file) ||
		    !file_plan(*file)->collector_is_pluggable)
			return READY_WITH_RUNTIME;
	return READY_WITH_RUNTIME_SO_FAR;
}

/* A process without a runtime matters only if a new title may make it match. */
void discovery_look_again_where_due(struct targets *targets)
{
	int64_t now = clock_monotonic();
	struct target *target;

	if (now < targets->next_look)
		return;
	targets->next_look = INT64_MAX;
	TAILQ_FOREACH(target, &targets->running, link) {
		if (now < target->next_look) {
			targets->next_look =
				MIN(targets->next_look, target->next_look);
			continue;
		}
		target->next_look = INT64_MAX;
		if (target->files.count ||
		    !target_passes_filters(targets, target))
			discovery_look_at(targets, target, false);
	}
}

static void inherit(struct targets *targets, struct target *child,
		    const struct target *parent)
{
	string_replace(&child->command, parent->command);
	string_replace(&child->cgroups, parent->cgroups);
	child->forked = targets->has_forks = true;
	child->matched = parent->matched;
	child->named = parent->named;
	child->rss_bytes = parent->rss_bytes;
	child->code_pages = parent->code_pages;
	child->cgroup_id = parent->cgroup_id;
	VECTOR_FOREACH(file, &parent->files)
		target_add_file(targets, child, file_use(*file));
	plan_next_look(targets, child);
	watch_update(targets, child);
}

static bool is_our_own(const struct targets *targets, uint32_t pid,
		       uint32_t parent)
{
	return pid == targets->kernel->control->tracer_pid ||
	       pid == targets->analyst_pid || parent == targets->analyst_pid;
}

static void on_fork(struct targets *targets,
		    const struct lifecycle_record *record)
{
	const struct target *parent = targets_with_pid(targets, record->parent);
	struct target *child;

	if (is_our_own(targets, record->process.pid, record->parent) ||
	    targets_find(targets, &record->process))
		return;
	child = targets_add(targets, &record->process, record->uid,
			    (int64_t)record->time);
	child->born = (int64_t)record->time;
	child->is_early = !targets->live_since && parent && parent->is_early;
	if (parent)
		inherit(targets, child, parent);
	if (!parent || parent->looking)
		discovery_look_at(targets, child, true);
}

static void on_exec(struct targets *targets,
		    const struct lifecycle_record *record)
{
	struct target *target = targets_find(targets, &record->process);

	if (!target)
		target = targets_add(targets, &record->process, record->uid,
				     (int64_t)record->time);
	target->born = (int64_t)record->time;
	target->began_by_exec = true;
	free(target->command);
	target->command = command_from_arguments(
		record->command, MIN(record->command_length, MAX_COMMAND));
	discovery_look_at(targets, target, true);
}

static void on_exit_of(struct targets *targets,
		       const struct lifecycle_record *record)
{
	struct target *target = targets_with_pid(targets, record->process.pid);

	if (!target || target->key.start != record->process.start)
		return;
	target->forked = false;
	target_end(targets, target, (int64_t)record->time);
}

void discovery_on_lifecycle(struct targets *targets,
			    const struct lifecycle_record *record)
{
	if (record->kind == LIFECYCLE_FORK)
		on_fork(targets, record);
	else if (record->kind == LIFECYCLE_EXEC)
		on_exec(targets, record);
	else
		on_exit_of(targets, record);
}

static struct target *adopt(struct targets *targets,
			    const struct task_record *task)
{
	struct target *target = targets_add(targets, &task->process, task->uid,
					    clock_monotonic());

	target->is_early = !targets->live_since;
	target->born = targets->live_since ? clock_monotonic() : 0;
	return target;
}

struct target *discovery_adopt_unheard_of(struct targets *targets,
					  const struct process_key *key,
					  int64_t seen_at)
{
	struct target *target = targets_add(targets, key, 0, seen_at);

	target->born = seen_at;
	discovery_look_at(targets, target, true);
	return target;
}

static bool is_newcomer_in_scope(const struct targets *targets,
				 const struct task_record *task)
{
	if (is_our_own(targets, task->process.pid, task->parent) ||
	    targets_know_successor(targets, &task->process))
		return false;
	return targets->whole_host || targets_with_pid(targets, task->parent) ||
	       kernel_is_selected(targets->kernel, &task->process);
}

static void refresh(struct targets *targets, struct target *target,
		    const struct task_record *task)
{
	bool retry = has_file_in_state(target, FILE_BLOCKED) &&
		     clock_monotonic() - target->looked_at > BLOCKED_LOOK_AGAIN;
	bool at_mappings = retry || target->code_pages != task->code_pages;

	target->censuses_missed = -1;
	target->uid = task->uid;
	target->rss_bytes = (int64_t)task->resident_pages * getpagesize();
	VECTOR_FOREACH(observation, &target->observations)
		if ((*observation)->process)
			(*observation)->process->rss_bytes = target->rss_bytes;
	if (at_mappings || target->cgroup_id != task->cgroup)
		discovery_look_at(targets, target, at_mappings);
	target->code_pages = task->code_pages;
	target->cgroup_id = task->cgroup;
}

/* Says whether it adopted any: their children may come earlier in the list. */
static bool match_tasks(struct targets *targets, const task_list *tasks)
{
	bool adopted = false;

	VECTOR_FOREACH(task, tasks) {
		struct target *target = targets_find(targets, &task->process);

		if (!target && is_newcomer_in_scope(targets, task)) {
			if (!targets->whole_host)
				kernel_select(targets->kernel, &task->process,
					      false);
			target = adopt(targets, task);
			adopted = true;
		}
		if (target && !target->ended)
			refresh(targets, target, task);
	}
	return adopted;
}

static int list_tasks(struct targets *targets, task_list *tasks,
		      struct problem *problem)
{
	int error = kernel_list_tasks(targets->kernel, tasks);

	targets->catch_up(targets);
	if (!error)
		return 0;
	VECTOR_FREE(tasks);
	return FAIL(problem,
		    "cannot list the processes: %s; check the limits on memory "
		    "and open files",
		    strerror(-error));
}

int discovery_take_census(struct targets *targets, struct problem *problem)
{
	task_list tasks;

	if (list_tasks(targets, &tasks, problem))
		return -1;
	while (match_tasks(targets, &tasks) && !targets->whole_host)
		continue;
	VECTOR_FREE(&tasks);
	LIST_FOREACH_SAFELY(target, &targets->running, link) {
		if (++target->censuses_missed < CENSUSES_TO_MISS)
			continue;
		target->forked = false;
		kernel_deselect(targets->kernel, &target->key);
		target_end(targets, target, clock_monotonic());
	}
	return 0;
}

int discovery_add_root(struct targets *targets, uint32_t pid,
		       struct problem *problem)
{
	uint32_t process = procfs_process_of(pid);
	struct target *target = NULL;
	task_list tasks;

	if (list_tasks(targets, &tasks, problem))
		return -1;
	VECTOR_FOREACH(task, &tasks) {
		if (task->process.pid != process || target)
			continue;
		kernel_select(targets->kernel, &task->process, false);
		target = targets_with_pid(targets, process);
		if (!target)
			target = adopt(targets, task);
	}
	VECTOR_FREE(&tasks);
	if (!target && process)
		return FAIL(
			problem,
			"process %u runs no program: it is a kernel thread, or "
			"has exited; `gctrace list` shows what can be traced",
			pid);
	if (!target)
		return FAIL(problem,
			    "there is no process %u; `gctrace list` shows what "
			    "can be traced",
			    pid);
	targets->roots_running += !target->is_root;
	target->is_root = true;
	return 0;
}
