/* Gives a file's plan a slot in the kernel while it is used. Under
 * --probe-files it also places and removes the probes on the file itself. */
#include <string.h>

#include "base/clock.h"
#include "trace/files/file.h"
#include "trace/kernel/procfs.h"

/* Long enough that one short process after another finds a file's probes in
 * place. */
#define KEPT_WHEN_UNUSED (20 * SECOND)

struct file_job {
	struct job job;
	struct file *file;
	struct problem problem;
};

bool plan_suits_file_probes(const struct plan *plan)
{
	const struct runtime *runtime = runtimes[plan->runtime];

	return plan->method != METHOD_SAMPLE && !runtime->hot &&
	       !runtime->moves_code &&
	       !(plan->allows_shadow_stack && plan_probes_a_call(plan) &&
		 procfs_cpu_has_shadow_stacks());
}

bool file_wants_file_probes(const struct file *file)
{
	return file->table->setup.probe_files &&
	       plan_suits_file_probes(file_plan(file));
}

/* Slots are taken in turn, so that a late record never meets a new plan. */
static int take_slot(struct file *file, struct problem *problem)
{
	struct file_table *table = file->table;
	int owned = 0;

	for (size_t slot = 0; slot < MAX_PLANS; slot++)
		owned += table->by_slot[slot] &&
			 table->by_slot[slot]->owner == file->owner;
	if (file->owner && owned >= FILES_PER_USER)
		return FAIL(problem,
			    "user %u has reached the limit of %d probed files; "
			    "end some of those programs",
			    file->owner, FILES_PER_USER);
	for (size_t tried = 0; tried < MAX_PLANS; tried++) {
		uint32_t slot = table->next_slot++ % MAX_PLANS;

		if (!table->by_slot[slot]) {
			table->by_slot[slot] = table->last_in_slot[slot] = file;
			file->slot = (int)slot;
			return 0;
		}
	}
	return FAIL(problem,
		    "the limit of %d probed files is reached; narrow the run "
		    "with -p, --match or --cgroup",
		    MAX_PLANS);
}

static void give_back(struct file *file)
{
	if (file->slot >= 0)
		file->table->by_slot[file->slot] = NULL;
	file->slot = -1;
	file->probed_since = 0;
	open_file_close_later(&file->open, file->table->setup.workers,
			      file->owner);
}

static void load_plan(const struct file *file, bool live)
{
	const struct plan *plan = file_plan(file);
	struct loaded_plan loaded = { .live = live, .runtime = plan->runtime };

	memcpy(loaded.layout, plan->layout, sizeof(loaded.layout));
	kernel_set_plan(file->table->setup.kernel, file_slot(file), &loaded);
}

static void go_live(struct file *file)
{
	const struct analysis *analysis = file->analysis;

	load_plan(file, true);
	file->idle_since = clock_monotonic();
	file->table->live_runtimes |= 1U << analysis->plan.runtime;
	file_set_state(file, FILE_LIVE);
	if (*analysis->reason.text && !file->limitations_told)
		log_line("%s: %s", file_path(file), analysis->reason.text);
	file->limitations_told = true;
}

static void submit(struct file *file, uint32_t owner, void (*run)(struct job *),
		   void (*done)(struct job *))
{
	struct file_job *work = xcalloc(1, sizeof(*work));

	work->job = (struct job){ .owner = owner, .run = run, .done = done };
	work->file = file;
	workers_submit(file->table->setup.workers, &work->job);
}

static void run_probing(struct job *job)
{
	struct file_job *work = CONTAINER_OF(job, struct file_job, job);
	struct file *file = work->file;

	if (open_file_guard(&file->open, true, &work->problem))
		return;
	file->probes =
		probes_place(file->table->setup.prober,
			     &(struct probe_request){ .file_fd = file->open.fd,
						      .plan = file_plan(file),
						      .slot = file_slot(file) },
			     &work->problem);
	if (!file->probes)
		open_file_end_lease(&file->open);
}

static void probed(struct job *job)
{
	struct file_job *work = CONTAINER_OF(job, struct file_job, job);
	struct file *file = work->file;
	const struct plan *plan = file_plan(file);

	if (file->probes) {
		log_verbose("placed %u probes in %s (%s %s, by %s%s)",
			    plan->site_count, file_path(file),
			    runtimes[plan->runtime]->name, plan->version,
			    method_name(plan->method),
			    file->open.leased ? "" : ", without a lease");
		file->probed_since = clock_monotonic();
		go_live(file);
		file_release_if_due(file);
	} else {
		give_back(file);
		file_block(file, &work->problem);
	}
	free(work);
}

void file_make_live(struct file *file)
{
	struct problem problem;

	if (take_slot(file, &problem)) {
		give_back(file);
		file_block(file, &problem);
	} else if (file->open.fd >= 0) {
		/* On arm64 a handler could see `live` ahead of the layout, so
		 * the layout is there before any probe is. */
		load_plan(file, false);
		submit(file, file->owner, run_probing, probed);
	} else {
		go_live(file);
	}
}

static void run_removal(struct job *job)
{
	struct file *file = CONTAINER_OF(job, struct file_job, job)->file;

	probes_remove(file->probes);
	open_file_end_lease(&file->open);
}

static void removed(struct job *job)
{
	struct file_job *work = CONTAINER_OF(job, struct file_job, job);

	work->file->probes = NULL;
	file_finish_release(work->file);
	free(work);
}

void file_finish_release(struct file *file)
{
	give_back(file);
	file_set_state(file, FILE_IDLE);
}

static void release(struct file *file, const char *why)
{
	if (why)
		log_verbose("removing the probes from %s: %s", file_path(file),
			    why);
	load_plan(file, false);
	file_set_state(file, FILE_CLOSING);
	if (file->probes)
		submit(file, OWNER_TRACER, run_removal, removed);
	else if (!file->pins)
		file_finish_release(file);
}

/* Without a lease nothing warns of a writer, so the probes go with the last
 * process that runs the file. */
static void release_file_probes_if_due(struct file *file)
{
	if (open_file_lease_broken(&file->open))
		release(file, "it is being opened for writing");
	else if (!file->users &&
		 (!file->open.leased ||
		  clock_monotonic() - file->idle_since > KEPT_WHEN_UNUSED))
		release(file, "no process runs it");
}

void file_release_if_due(struct file *file)
{
	if (file->state != FILE_LIVE)
		return;
	if (file->table->closing) {
		release(file, NULL);
	} else if (file->probes) {
		release_file_probes_if_due(file);
	} else if (!file->users) {
		load_plan(file, false);
		give_back(file);
		file->state = FILE_TRACEABLE;
	}
}

void file_invalidate(struct file *file)
{
	if (file->state == FILE_LIVE)
		release(file, "it has changed");
}
