/* Keeps an observation for each probed runtime in each target, from the first
 * sign of it until its last record has left the ring. */
#include <sys/param.h>

#include "base/clock.h"
#include "trace/processes/process_table.h"

#define NAMED_PER_FILE 10
/* A process that collects is worth a fresh look at its title this often. */
#define BUSY_LOOK_AGAIN (2 * SECOND)

struct user {
	uint32_t uid;
	int observed;
	bool warned;
};

static struct user *user_of(struct targets *targets, uint32_t uid)
{
	struct user *user = index_find(&targets->users, &uid);

	if (!user) {
		user = xcalloc(1, sizeof(*user));
		user->uid = uid;
		index_add(&targets->users, user);
	}
	return user;
}

static bool admit(struct targets *targets, struct target *target)
{
	struct user *user = user_of(targets, target->uid);

	if (!target->over_limit &&
	    (!user->uid || user->observed < PROCESSES_PER_USER)) {
		user->observed++;
		return true;
	}
	if (!user->warned)
		log_line("user %u has reached the limit of %d traced "
			 "processes, so pid %u and later ones are left out; "
			 "narrow the run with -p, --match or --cgroup",
			 user->uid, PROCESSES_PER_USER, target->key.pid);
	user->warned = true;
	if (!target->over_limit && !target->ended)
		kernel_select(targets->kernel, &target->key, true);
	target->over_limit = true;
	return false;
}

/* NULL if there is none and can be none. */
static struct observation *observe(struct targets *targets,
				   struct target *target, uint32_t runtime,
				   struct file *file)
{
	struct observation *observation = target_observation(target, runtime);

	if (observation || !file || !admit(targets, target))
		return observation;
	observation = xcalloc(1, sizeof(*observation));
	*observation = (struct observation){
		.key = { target->key, runtime, 0 },
		.file = file_use(file),
		.uid = target->uid,
		.began = MAX(target->born, file->attached_at),
		.ended = target->ended,
		.from_start = target->began_by_exec,
	};
	if (runtimes[runtime]->hot && !target->ended) {
		observation->began = clock_monotonic();
		hot_watch_cost(observation, 0);
	}
	VECTOR_PUSH(&target->observations, observation);
	target_add_file(targets, target, file_use(file));
	return observation;
}

/* A collector in a library of its own has none; the interpreter's file does. */
static const char *version_of(const struct target *target,
			      const struct observation *observation)
{
	const char *version = file_plan(observation->file)->version;

	VECTOR_FOREACH(file, &target->files) {
		const struct plan *plan = file_plan(*file);

		if (!*version && plan &&
		    plan->runtime == observation->key.runtime)
			version = plan->version;
	}
	return *version ? version : NULL;
}

static void tell_if_no_places(struct targets *targets, const struct plan *plan)
{
	const struct runtime *runtime = runtimes[plan->runtime];

	if (!targets->options->stacks ||
	    targets->told_of_no_places & 1U << plan->runtime ||
	    (runtime->describe_place && plan->method == METHOD_CODE))
		return;
	targets->told_of_no_places |= 1U << plan->runtime;
	log_line("--stacks has no places for %s%s; its pauses are traced "
		 "without them",
		 runtime->name,
		 runtime->describe_place ?
			 " that is traced by its USDT probes" :
			 " yet");
}

static void announce(struct targets *targets, struct target *target,
		     struct observation *observation)
{
	struct description description;

	if (!targets->live_since || !file_plan(observation->file) ||
	    !target_passes_filters(targets, target))
		return;
	/* Older kernels place probes one by one, and the first may fire before
	 * the last is in place. */
	if (!observation->process && runtimes[observation->key.runtime]->hot &&
	    hot_is_placing(target))
		return;
	target->matched = true;
	tell_if_no_places(targets, file_plan(observation->file));
	description = (struct description){ target->started, target->command,
					    target->cgroups,
					    version_of(target, observation) };
	observation->began = MAX(observation->began, targets->live_since);
	observation_describe(observation, &targets->reporter, &description);
	observation->process->rss_bytes = target->rss_bytes;
}

static void name_as_untraceable(const struct targets *targets,
				struct target *target, struct file *file,
				const char *reason)
{
	if (target->named || !targets->live_since || target->ended)
		return;
	target->named = true;
	if (++file->times_named <= NAMED_PER_FILE)
		log_line("cannot trace pid %u: %s: %s", target->key.pid,
			 file_path(file), reason);
	if (file->times_named == NAMED_PER_FILE)
		log_line("further processes that run %s are not named; "
			 "`gctrace list` shows them",
			 file_path(file));
}

static void observe_if_probed(struct targets *targets, struct target *target,
			      struct file *file)
{
	uint32_t runtime = file_plan(file)->runtime;
	const char *obstacle = NULL;

	if (!runtimes[runtime]->hot ||
	    hot_ensure_probes(targets, target, file, &obstacle))
		observe(targets, target, runtime, file);
	else if (obstacle)
		name_as_untraceable(targets, target, file, obstacle);
}

static void count_as_left_out(struct targets *targets, struct target *target,
			      const struct file *file)
{
	if (target->left_out || target->forked)
		return;
	target->left_out = true;
	targets->left_out.count++;
	targets->left_out.runtime = file_plan(file)->runtime;
}

static void act_on_file(struct targets *targets, struct target *target,
			struct file *file)
{
	if (file->state == FILE_ATTACHED) {
		observe_if_probed(targets, target, file);
	} else if (file->state == FILE_LEFT_OUT) {
		count_as_left_out(targets, target, file);
	} else if (file->state == FILE_IDLE) {
		discovery_look_at(targets, target, true);
	} else if (file->state == FILE_REFUSED || file->state == FILE_BLOCKED ||
		   file->hung) {
		name_as_untraceable(targets, target, file, file->reason);
	}
}

void watch_update(struct targets *targets, struct target *target)
{
	hot_remove_stale_probes(target);
	for (size_t i = target->files.count; i-- > 0;) {
		struct file *file = target->files.items[i];

		act_on_file(targets, target, file);
		if (file->state != FILE_NO_RUNTIME)
			continue;
		target->files.items[i] =
			target->files.items[--target->files.count];
		files_end_use(targets->files, file);
	}
	VECTOR_FOREACH(item, &target->observations) {
		struct observation *observation = *item;

		if (observation->file->state != FILE_ATTACHED &&
		    !observation->ended) {
			observation->ended = clock_monotonic();
			targets->has_interrupted = true;
		}
		/* Most forks exec at once, and are no news. */
		if (observation->process || !target->forked)
			announce(targets, target, observation);
	}
}

void watch_update_users_of(struct targets *targets, const struct file *file)
{
	struct target *target;

	TAILQ_FOREACH(target, &targets->running, link) {
		bool uses_it = false;

		VECTOR_FOREACH(used, &target->files)
			uses_it |= *used == file;
		VECTOR_FOREACH(observation, &target->observations)
			uses_it |= (*observation)->file == file;
		if (uses_it || target->pins.count)
			watch_update(targets, target);
	}
}

/* For a process that has hit a probe, whatever else is known of it. */
static struct observation *observation_for(struct targets *targets,
					   const struct image_key *key,
					   uint32_t slot, int64_t hit_at)
{
	struct target *target = targets_find(targets, &key->process);
	struct observation *observation;
	struct image image;

	if (!target) {
		targets->catch_up(targets);
		target = targets_find(targets, &key->process);
	}
	if (!target) {
		if (!kernel_read_image(targets->kernel, key, &image))
			return NULL;
		target = discovery_adopt_unheard_of(targets, &key->process,
						    hit_at);
	}
	observation = observe(targets, target, key->runtime,
			      files_with_plan(targets->files, slot));
	if (!observation)
		return NULL;
	if (!observation->process) {
		observation->began = MIN(observation->began, hit_at);
		announce(targets, target, observation);
	}
	discovery_look_again_by(targets, target,
				target->looked_at + BUSY_LOOK_AGAIN);
	return observation;
}

void watch_on_record(struct targets *targets, const struct pause_record *record,
		     size_t size)
{
	struct image_key key = { record->process, record->runtime, 0 };
	struct observation *observation = observation_for(
		targets, &key, record->plan, (int64_t)record->start);

	if (!observation)
		return;
	observation_add_record(observation, &targets->reporter, record, size);
	/* Counters that the runtime keeps are counted from the first poll. */
	if (observation->received == 1)
		sampling_poll_if_due(targets, observation);
}

struct image_sweep {
	struct targets *targets;
	int64_t now;
};

static void on_image(void *context, const struct image_key *key,
		     const struct image *image)
{
	const struct image_sweep *sweep = context;
	struct targets *targets = sweep->targets;
	const struct target *target = targets_find(targets, &key->process);
	struct observation *observation =
		target ? target_observation(target, key->runtime) : NULL;

	if (!image->first_hit)
		return;
	if (!observation || !observation->process)
		observation = observation_for(targets, key, image->plan,
					      (int64_t)image->first_hit);
	if (!observation) {
		kernel_delete_image(targets->kernel, key);
		return;
	}
	observation_read_image(observation, &targets->reporter, image,
			       observation->ended ? observation->ended :
						    sweep->now);
	hot_watch_cost(observation, image->hits);
	if (!observation->being_polled && !observation->ended)
		sampling_poll_image(targets, observation, image, sweep->now);
	sampling_poll_if_due(targets, observation);
}

void watch_read_images(struct targets *targets)
{
	struct image_sweep sweep = { targets, clock_monotonic() };

	targets->kernel->control->epoch++;
	kernel_for_each_image(targets->kernel, on_image, &sweep);
}

void watch_announce_older_than(struct targets *targets, int64_t age)
{
	int64_t now = clock_monotonic();
	struct target *target;

	if (!targets->has_forks)
		return;
	targets->has_forks = false;
	TAILQ_FOREACH(target, &targets->running, link) {
		if (target->forked && now - target->born >= age) {
			target->forked = false;
			watch_update(targets, target);
		}
		targets->has_forks |= target->forked;
	}
}

/* Says whether it is closed and freed. */
static bool close_if_complete(struct targets *targets, struct target *target,
			      struct observation *observation, bool force)
{
	struct image image;
	bool was_hit =
		kernel_read_image(targets->kernel, &observation->key, &image);

	if (was_hit && observation->received < image.submitted && !force)
		return false;
	if (!observation->process && (was_hit || !target->forked))
		announce(targets, target, observation);
	if (was_hit)
		sampling_poll_image(targets, observation, &image,
				    observation->ended);
	observation_close(observation, &targets->reporter,
			  was_hit ? &image : NULL);
	if (was_hit)
		kernel_delete_image(targets->kernel, &observation->key);
	user_of(targets, observation->uid)->observed--;
	files_end_use(targets->files, observation->file);
	observation_free(observation);
	return true;
}

static void close_ended_of(struct targets *targets, struct target *target,
			   bool force)
{
	for (size_t i = target->observations.count; i-- > 0;) {
		struct observation *observation = target->observations.items[i];

		if (!observation->ended)
			continue;
		if (close_if_complete(targets, target, observation, force))
			target->observations.items[i] =
				target->observations
					.items[--target->observations.count];
		else
			targets->has_interrupted |= !target->ended;
	}
}

/* All of a short process's pauses may be in its ledger, and none in the
 * ring. */
static void observe_unseen_images(struct targets *targets,
				  struct target *target)
{
	for (uint32_t runtime = 0; runtime < runtime_count; runtime++) {
		struct image_key key = { target->key, runtime, 0 };
		struct image image;

		if (!files_have_probed(targets->files, runtime) ||
		    target_observation(target, runtime) ||
		    !kernel_read_image(targets->kernel, &key, &image))
			continue;
		if (!observe(targets, target, runtime,
			     files_with_plan(targets->files, image.plan)))
			kernel_delete_image(targets->kernel, &key);
	}
}

void watch_close_ended(struct targets *targets, bool force)
{
	if (targets->has_interrupted) {
		targets->has_interrupted = false;
		LIST_FOREACH_SAFELY(target, &targets->running, link) {
			close_ended_of(targets, target, force);
			watch_update(targets, target);
		}
	}
	LIST_FOREACH_SAFELY(target, &targets->ending, link) {
		observe_unseen_images(targets, target);
		close_ended_of(targets, target, force);
		if (!target->observations.count)
			target_free(targets, target);
	}
}
