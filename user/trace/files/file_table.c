#include "trace/files/file_table.h"

#include <errno.h>
#include <string.h>

#include "base/clock.h"
#include "trace/kernel/diagnose.h"

/* Long enough that one short process after another finds the probes in
 * place. */
#define KEPT_WHEN_UNUSED (20 * SECOND)
#define MOST_TIMES_GONE 3
#define RETRY_AFTER (5 * SECOND)
/* Verdicts that are kept on files which nobody uses. */
#define MOST_REMEMBERED 16384

struct files {
	struct files_setup setup;
	struct prober *prober;
	struct index by_key;
	TAILQ_HEAD(, file) all; /* The longest unseen first. */
	struct file *by_slot[MAX_PLANS];
	uint32_t next_slot;
	uint32_t probed_runtimes; /* A bit for each. */
	bool closing;
};

struct file_job {
	struct job job;
	struct files *files;
	struct file *file;
	struct hold_request request;
	enum hold_result result;
	struct problem problem;
};

static int compare_keys(const void *one, const void *other)
{
	return memcmp(one, other, sizeof(struct file_key));
}

struct files *files_new(const struct files_setup *setup)
{
	struct files *files = xcalloc(1, sizeof(*files));

	files->setup = *setup;
	files->prober = prober_new(setup->kernel);
	files->by_key.compare = compare_keys;
	TAILQ_INIT(&files->all);
	return files;
}

static void drop_analysis(struct file *file)
{
	free(file->held.analysis);
	file->held.analysis = NULL;
	string_replace(&file->held.path, NULL);
}

static void forget(struct files *files, struct file *file)
{
	index_remove(&files->by_key, file);
	TAILQ_REMOVE(&files->all, file, link);
	drop_analysis(file);
	free(file->reason);
	free(file);
}

void files_free(struct files *files)
{
	if (!files)
		return;
	LIST_FOREACH_SAFELY(file, &files->all, link)
		forget(files, file);
	prober_free(files->prober);
	free(files);
}

static bool is_with_a_worker(const struct file *file)
{
	return file->state == FILE_OPENING || file->state == FILE_CLOSING;
}

const struct plan *file_plan(const struct file *file)
{
	const struct analysis *analysis =
		file->state == FILE_OPENING ? NULL : file->held.analysis;

	if (!analysis || (analysis->verdict != VERDICT_ACCEPTED &&
			  analysis->verdict != VERDICT_REFUSED))
		return NULL;
	return &analysis->plan;
}

const char *file_path(const struct file *file)
{
	return file->state != FILE_OPENING && file->held.path ?
		       file->held.path :
		       "one of its files";
}

static void set_state(struct files *files, struct file *file,
		      enum file_state state)
{
	file->state = state;
	if (file->users)
		files->setup.changed(files->setup.context, file);
}

static struct file_job *job_of(struct job *job)
{
	return CONTAINER_OF(job, struct file_job, job);
}

static void submit(struct file_job *job, void (*run)(struct job *),
		   void (*done)(struct job *))
{
	job->job.run = run;
	job->job.done = done;
	workers_submit(job->files->setup.workers, &job->job);
}

static void load_plan(struct files *files, const struct file *file, bool live)
{
	const struct plan *plan = &file->held.analysis->plan;
	struct loaded_plan loaded = { .live = live, .runtime = plan->runtime };

	memcpy(loaded.layout, plan->layout, sizeof(loaded.layout));
	kernel_set_plan(files->setup.kernel, (uint32_t)file->slot, &loaded);
}

static void free_slot(struct files *files, struct file *file)
{
	if (file->slot >= 0)
		files->by_slot[file->slot] = NULL;
	file->slot = -1;
}

static void run_release(struct job *job)
{
	held_file_release(&job_of(job)->file->held);
}

static void released(struct job *job)
{
	struct file_job *finished = job_of(job);

	free_slot(finished->files, finished->file);
	set_state(finished->files, finished->file, FILE_IDLE);
	free(finished);
}

/* Detaching takes over a tenth of a second, for each probe on older kernels. */
static void begin_release(struct files *files, struct file *file)
{
	struct file_job *job = xcalloc(1, sizeof(*job));

	*job = (struct file_job){ .job.owner = OWNER_TRACER,
				  .files = files,
				  .file = file };
	submit(job, run_release, released);
}

static void release(struct files *files, struct file *file, const char *why)
{
	if (why)
		log_verbose("removing the probes from %s: %s", file_path(file),
			    why);
	load_plan(files, file, false);
	set_state(files, file, FILE_CLOSING);
	if (!file->pins)
		begin_release(files, file);
}

/* Without a lease nothing warns of a writer, so the probes go with the last
 * process that runs the file. */
static void release_if_due(struct files *files, struct file *file)
{
	if (file->state != FILE_ATTACHED)
		return;
	if (files->closing)
		release(files, file, NULL);
	else if (held_file_lease_broken(&file->held))
		release(files, file, "it is being opened for writing");
	else if (!file->users &&
		 (!file->held.leased ||
		  clock_monotonic() - file->idle_since > KEPT_WHEN_UNUSED))
		release(files, file, "no process runs it");
}

static void go_live(struct files *files, struct file *file)
{
	const struct analysis *analysis = file->held.analysis;
	const struct plan *plan = &analysis->plan;

	load_plan(files, file, true);
	file->attached_at = file->idle_since = clock_monotonic();
	file->times_named = 0;
	files->probed_runtimes |= 1U << plan->runtime;
	set_state(files, file, FILE_ATTACHED);
	log_verbose("placed %u probes in %s (%s %s, by %s%s)", plan->site_count,
		    file_path(file), runtimes[plan->runtime]->name,
		    plan->version, method_name(plan->method),
		    file->held.leased ? "" : ", without a lease");
	if (*analysis->reason.text)
		log_line("%s: %s", file_path(file), analysis->reason.text);
	release_if_due(files, file);
}

/* Each time that a mapping is gone, its process is looked at again. One that
 * keeps showing it must be hidden from us in /proc. */
static void give_up_if_always_gone(struct file_job *job)
{
	struct file *file = job->file;
	bool again = job->result == HOLD_GONE &&
		     file->gone_through == job->request.tid;

	file->times_gone = again ? file->times_gone + 1 : 0;
	file->gone_through = job->request.tid;
	if (file->times_gone >= MOST_TIMES_GONE) {
		job->result = HOLD_BLOCKED;
		explain_open_failure(EACCES, &job->problem);
	}
}

static void conclude(struct job *job)
{
	static const enum file_state states[] = {
		[HOLD_OPEN] = FILE_TRACEABLE,
		[HOLD_NO_RUNTIME] = FILE_NO_RUNTIME,
		[HOLD_REFUSED] = FILE_REFUSED,
		[HOLD_BLOCKED] = FILE_BLOCKED,
		[HOLD_LEFT_OUT] = FILE_LEFT_OUT,
		[HOLD_GONE] = FILE_IDLE,
	};
	struct file_job *finished = job_of(job);
	struct files *files = finished->files;
	struct file *file = finished->file;
	enum file_state state;

	give_up_if_always_gone(finished);
	state = states[finished->result];
	file->was_being_written = finished->request.mapping.writers > 0;
	if (file->held.analysis)
		file->size = file->held.size;
	string_replace(&file->reason,
		       state == FILE_REFUSED || state == FILE_BLOCKED ?
			       finished->problem.text :
			       NULL);
	free(finished);
	file->hung = false;
	file->retry_at = clock_monotonic() + RETRY_AFTER;
	if (state == FILE_NO_RUNTIME)
		drop_analysis(file);
	if (state == FILE_TRACEABLE && file->slot >= 0) {
		go_live(files, file);
		return;
	}
	free_slot(files, file);
	set_state(files, file, state);
}

/* Slots are taken in turn, so that a late record never meets a new plan. */
static int take_slot(struct files *files, struct file *file,
		     struct problem *problem)
{
	int owned = 0;

	for (size_t slot = 0; slot < MAX_PLANS; slot++)
		owned += files->by_slot[slot] &&
			 files->by_slot[slot]->owner == file->owner;
	if (file->owner && owned >= FILES_PER_USER)
		return FAIL(problem,
			    "user %u has reached the limit of %d probed files; "
			    "end some of those programs",
			    file->owner, FILES_PER_USER);
	for (size_t tried = 0; tried < MAX_PLANS; tried++) {
		uint32_t slot = files->next_slot++ % MAX_PLANS;

		if (!files->by_slot[slot]) {
			files->by_slot[slot] = file;
			file->slot = (int)slot;
			return 0;
		}
	}
	return FAIL(problem,
		    "the limit of %d probed files is reached; narrow the run "
		    "with -p, --match or --cgroup",
		    MAX_PLANS);
}

static void run_probe(struct job *job)
{
	struct file_job *work = job_of(job);

	work->result = held_file_probe(
		&work->file->held, &work->request, work->files->prober,
		(uint32_t)work->file->slot, &work->problem);
}

static void opened(struct job *job)
{
	struct file_job *work = job_of(job);
	struct files *files = work->files;

	if (work->result != HOLD_OPEN) {
		conclude(job);
	} else if (files->setup.survey || files->closing) {
		submit(work, run_release, conclude);
	} else if (files->setup.leave_out_hot &&
		   runtimes[work->file->held.analysis->plan.runtime]->hot) {
		work->result = HOLD_LEFT_OUT;
		submit(work, run_release, conclude);
	} else if (take_slot(files, work->file, &work->problem)) {
		work->result = HOLD_BLOCKED;
		submit(work, run_release, conclude);
	} else {
		submit(work, run_probe, conclude);
	}
}

static void run_open(struct job *job)
{
	struct file_job *work = job_of(job);

	work->result = held_file_open(&work->file->held, &work->request,
				      &work->problem);
}

static void opening_hangs(struct job *job)
{
	struct file_job *work = job_of(job);

	work->file->hung = true;
	string_replace(&work->file->reason,
		       "its file system does not answer; it will be traced if "
		       "that changes");
	set_state(work->files, work->file, FILE_OPENING);
}

static void begin_opening(struct files *files, struct file *file,
			  const struct mapping_record *mapping, uint32_t tid,
			  uint32_t uid)
{
	struct file_job *job = xcalloc(1, sizeof(*job));

	*job = (struct file_job){
		.job = { .owner = uid, .late = opening_hangs },
		.files = files,
		.file = file,
		.request = { files->setup.kernel, files->setup.analyst,
			     files->setup.wanted, tid, *mapping },
	};
	file->state = FILE_OPENING;
	file->size = mapping->size;
	file->owner = uid;
	submit(job, run_open, opened);
}

static struct file *find_or_add(struct files *files, const struct file_key *key)
{
	struct file *file = index_find(&files->by_key, key);

	if (file) {
		TAILQ_REMOVE(&files->all, file, link);
	} else {
		file = xcalloc(1, sizeof(*file));
		file->key = *key;
		file->slot = file->held.fd = -1;
		index_add(&files->by_key, file);
	}
	TAILQ_INSERT_TAIL(&files->all, file, link);
	return file;
}

static bool is_due_to_open(const struct file *file,
			   const struct mapping_record *mapping)
{
	if (is_with_a_worker(file) || file->state == FILE_ATTACHED)
		return false;
	if (file->state == FILE_BLOCKED)
		return !file->users || clock_monotonic() >= file->retry_at;
	/* A verdict does not hold once the file has been overwritten in
	 * place. */
	return file->state == FILE_IDLE || file->size != mapping->size ||
	       (file->was_being_written && mapping->writers <= 0);
}

struct file *files_use_mapped(struct files *files,
			      const struct mapping_record *mapping,
			      uint32_t tid, uint32_t uid)
{
	struct file *file = find_or_add(files, &mapping->file);

	if (!files->closing && is_due_to_open(file, mapping))
		begin_opening(files, file, mapping, tid, uid);
	return file->state == FILE_NO_RUNTIME ? NULL : file_use(file);
}

struct file *files_with_plan(const struct files *files, uint32_t slot)
{
	struct file *file = slot < MAX_PLANS ? files->by_slot[slot] : NULL;

	return file && file->state != FILE_OPENING ? file : NULL;
}

struct file *file_use(struct file *file)
{
	file->users++;
	return file;
}

void files_end_use(struct files *files, struct file *file)
{
	if (--file->users)
		return;
	file->idle_since = clock_monotonic();
	if (file->state == FILE_ATTACHED && !file->held.leased)
		release_if_due(files, file);
}

struct file *file_pin(struct file *file)
{
	file->pins++;
	return file_use(file);
}

void files_unpin(struct files *files, struct file *file)
{
	if (!--file->pins && file->state == FILE_CLOSING)
		begin_release(files, file);
	files_end_use(files, file);
}

int files_probe_in(const struct files *files, const struct file *file,
		   const struct probe_scope *scope, struct probes *probes,
		   struct problem *problem)
{
	return probes_attach(files->prober, file->held.fd,
			     &file->held.analysis->plan, scope, probes,
			     problem);
}

bool files_have_probed(const struct files *files, uint32_t runtime)
{
	return files->probed_runtimes & 1U << runtime;
}

void files_check_leases(struct files *files)
{
	for (size_t slot = 0; slot < MAX_PLANS; slot++)
		if (files->by_slot[slot])
			release_if_due(files, files->by_slot[slot]);
}

void files_release_unused(struct files *files)
{
	files_check_leases(files);
	LIST_FOREACH_SAFELY(file, &files->all, link) {
		if (files->by_key.count <= MOST_REMEMBERED)
			break;
		if (!file->users && !is_with_a_worker(file) &&
		    file->state != FILE_ATTACHED)
			forget(files, file);
	}
}

void files_release_all(struct files *files)
{
	files->closing = true;
	files_check_leases(files);
}
