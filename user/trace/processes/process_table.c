#include "trace/processes/process_table.h"

#include <search.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "trace/processes/cgroup.h"

static int compare_keys(const void *one, const void *other)
{
	return memcmp(one, other, sizeof(struct process_key));
}

static int compare_ids(const void *one, const void *other)
{
	uint32_t first = *(const uint32_t *)one,
		 second = *(const uint32_t *)other;

	return (first > second) - (first < second);
}

void targets_init(struct targets *targets)
{
	targets->by_key.compare = compare_keys;
	targets->by_pid.compare = targets->users.compare = compare_ids;
	TAILQ_INIT(&targets->running);
	TAILQ_INIT(&targets->ending);
}

void targets_free(struct targets *targets)
{
	LIST_FOREACH_SAFELY(target, &targets->running, link)
		target_end(targets, target, 1);
	LIST_FOREACH_SAFELY(target, &targets->ending, link)
		target_free(targets, target);
	tdestroy(targets->users.root, free);
}

struct target *targets_find(const struct targets *targets,
			    const struct process_key *key)
{
	return index_find(&targets->by_key, key);
}

struct target *targets_with_pid(const struct targets *targets, uint32_t pid)
{
	return index_find(&targets->by_pid, &pid);
}

bool targets_know_successor(const struct targets *targets,
			    const struct process_key *key)
{
	const struct target *holder = targets_with_pid(targets, key->pid);

	return holder && (holder->key.start > key->start ||
			  (holder->key.start == key->start &&
			   holder->key.exec > key->exec));
}

/* The offset is rounded, so that every run gives a process the same start. */
static int64_t wall_time_of_start(const struct process_key *key)
{
	int64_t offset = clock_wall_offset(CLOCK_BOOTTIME);

	return (int64_t)key->start +
	       (offset + MILLISECOND / 2) / MILLISECOND * MILLISECOND;
}

static void succeed(struct targets *targets, struct target *target,
		    struct target *previous, int64_t now)
{
	if (previous->key.start == target->key.start) {
		target->started = previous->started;
		target->is_root = previous->is_root;
		target->is_early = previous->is_early;
		targets->roots_running += target->is_root;
		string_replace(&target->cgroups, previous->cgroups);
	} else {
		previous->forked = false;
	}
	target_end(targets, previous, now);
}

struct target *targets_add(struct targets *targets,
			   const struct process_key *key, uint32_t uid,
			   int64_t now)
{
	struct target *previous = targets_with_pid(targets, key->pid);
	struct target *target = xcalloc(1, sizeof(*target));

	target->key = *key;
	target->uid = uid;
	target->started = wall_time_of_start(key);
	target->rss_bytes = UNKNOWN;
	target->next_look = INT64_MAX;
	index_add(&targets->by_key, target);
	if (targets_know_successor(targets, key)) {
		target->ended = MAX(previous->born, now);
		TAILQ_INSERT_TAIL(&targets->ending, target, link);
		return target;
	}
	if (previous)
		succeed(targets, target, previous, now);
	index_add(&targets->by_pid, target);
	TAILQ_INSERT_TAIL(&targets->running, target, link);
	return target;
}

void target_end(struct targets *targets, struct target *target, int64_t when)
{
	if (target->ended)
		return;
	target->ended = when;
	targets->roots_running -= target->is_root;
	VECTOR_FOREACH(observation, &target->observations)
		if (!(*observation)->ended)
			(*observation)->ended = when;
	hot_remove_stale_probes(target);
	index_remove(&targets->by_pid, target);
	TAILQ_REMOVE(&targets->running, target, link);
	TAILQ_INSERT_TAIL(&targets->ending, target, link);
}

void target_free(struct targets *targets, struct target *target)
{
	index_remove(&targets->by_key, target);
	TAILQ_REMOVE(&targets->ending, target, link);
	VECTOR_FOREACH(observation, &target->observations) {
		files_end_use(targets->files, (*observation)->file);
		observation_free(*observation);
	}
	VECTOR_FOREACH(file, &target->files)
		files_end_use(targets->files, *file);
	VECTOR_FREE(&target->observations);
	VECTOR_FREE(&target->files);
	VECTOR_FREE(&target->pins);
	free(target->command);
	free(target->cgroups);
	free(target);
}

void target_add_file(struct targets *targets, struct target *target,
		     struct file *file)
{
	VECTOR_FOREACH(known, &target->files) {
		if (*known == file) {
			files_end_use(targets->files, file);
			return;
		}
	}
	VECTOR_PUSH(&target->files, file);
}

struct observation *target_observation(const struct target *target,
				       uint32_t runtime)
{
	VECTOR_FOREACH(observation, &target->observations)
		if ((*observation)->key.runtime == runtime)
			return *observation;
	return NULL;
}

bool target_passes_filters(const struct targets *targets,
			   const struct target *target)
{
	const struct tracer_options *options = targets->options;

	if (target->matched)
		return true;
	if (options->cgroup &&
	    !cgroup_is_within(target->cgroups, options->cgroup))
		return false;
	return !options->match ||
	       (target->command &&
		!regexec(options->match, target->command, 0, NULL, 0));
}
