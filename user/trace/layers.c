#include "trace/layers.h"

#include <unistd.h>

static int open_kernel(struct layers *layers, struct problem *problem)
{
	const struct tracer_options *options = layers->setup.options;

	layers->kernel = kernel_open(
		&(struct kernel_settings){
			options->ring_bytes, layers->setup.whole_host,
			options->wanted.deep, options->stacks,
			options->wanted.garbage },
		problem);
	if (!layers->kernel)
		return -1;
	if (!options->survey)
		layers->prober = prober_new(layers->kernel, layers->run_id,
					    (uint32_t)layers->analyser.pid);
	return 0;
}

static void run_preloading(struct job *job)
{
	struct layers *layers = CONTAINER_OF(job, struct layers, preloading);
	const struct plan *plan = head_start_await_plan(layers->head_start);

	if (plan && plan->method != METHOD_SAMPLE)
		prober_preload(layers->prober, plan->runtime);
}

/* The verifier then works on two programs at once. */
static void preload_handlers(struct layers *layers)
{
	layers->preloading = (struct job){ .owner = OWNER_HEAD_START,
					   .run = run_preloading };
	if (layers->prober && layers->head_start)
		workers_submit(layers->workers, &layers->preloading);
}

static void make_file_table(struct layers *layers)
{
	const struct tracer_options *options = layers->setup.options;
	struct analysis_request wanted = options->wanted;

	wanted.sample_hot =
		layers->setup.whole_host && wanted.runtimes == ALL_RUNTIMES;
	layers->files = file_table_new(
		&(struct file_table_setup){ .kernel = layers->kernel,
					    .prober = layers->prober,
					    .workers = layers->workers,
					    .analyser = &layers->analyser,
					    .head_start = layers->head_start,
					    .wanted = wanted,
					    .probe_files = options->probe_files,
					    .survey = options->survey });
}

static int make_process_table(struct layers *layers, struct problem *problem)
{
	layers->processes = process_table_new(
		&(struct process_table_setup){
			.base = layers->setup.base,
			.kernel = layers->kernel,
			.workers = layers->workers,
			.files = layers->files,
			.whole_host = layers->setup.whole_host,
			.filter = layers->setup.options->filter,
			.helper_pid = (uint32_t)layers->analyser.pid,
			.woken = layers->setup.changed,
			.context = layers->setup.context },
		problem);
	return layers->processes ? 0 : -1;
}

static int make_instance_table(struct layers *layers, struct problem *problem)
{
	const struct tracer_options *options = layers->setup.options;

	layers->instances = instance_table_new(
		&(struct instance_table_setup){
			.base = layers->setup.base,
			.kernel = layers->kernel,
			.prober = layers->prober,
			.workers = layers->workers,
			.files = layers->files,
			.processes = layers->processes,
			.host = layers->host,
			.ring_bytes = options->ring_bytes,
			.stacks = options->stacks,
			.garbage = options->wanted.garbage,
			.may_sample = options->wanted.method == METHOD_BEST,
			.survey = options->survey,
			.has_command = options->command != NULL,
			.woken = layers->setup.filling,
			.context = layers->setup.context },
		problem);
	return layers->instances ? 0 : -1;
}

int layers_open(struct layers *layers, const struct layers_setup *setup,
		struct problem *problem)
{
	layers->setup = *setup;
	gethostname(layers->host, sizeof(layers->host) - 1);
	arc4random_buf(&layers->run_id, sizeof(layers->run_id));
	if (analyser_start(&layers->analyser, layers->run_id, problem))
		return -1;
	layers->workers =
		workers_new(setup->base, setup->changed, setup->context);
	layers->head_start =
		head_start_new(layers->workers, &layers->analyser,
			       &setup->options->wanted, &setup->options->pids);
	if (open_kernel(layers, problem))
		return -1;
	preload_handlers(layers);
	if (kernel_follow_processes(layers->kernel, problem))
		return -1;
	make_file_table(layers);
	if (make_process_table(layers, problem))
		return -1;
	return make_instance_table(layers, problem);
}

void layers_end(struct layers *layers, int64_t when)
{
	if (layers->instances) {
		process_table_stop(layers->processes, when);
		instance_table_close_all(layers->instances);
	}
	if (layers->files)
		file_table_close(layers->files);
}

bool layers_close(struct layers *layers)
{
	if (layers->workers && !workers_free(layers->workers))
		return false;
	instance_table_free(layers->instances);
	process_table_free(layers->processes);
	file_table_free(layers->files);
	head_start_free(layers->head_start);
	prober_free(layers->prober);
	kernel_close(layers->kernel);
	if (layers->analyser.pid)
		analyser_stop(&layers->analyser);
	return true;
}

void layers_keep_analyser(struct layers *layers)
{
	uint32_t pid;

	if (!analyser_restart_if_gone(&layers->analyser))
		return;
	pid = (uint32_t)layers->analyser.pid;
	process_table_set_helper_pid(layers->processes, pid);
	if (layers->prober)
		prober_set_idle_pid(layers->prober, pid);
}

void layers_catch_up(struct layers *layers)
{
	if (!layers->instances)
		return;
	process_table_catch_up(layers->processes);
	instance_table_update(layers->instances);
}

static bool is_settled(const struct layers *layers, const struct target *target)
{
	return !target_is_being_examined(target) &&
	       !instance_table_is_placing(layers->instances, target);
}

/* With no worker busy, a process that is not settled waits behind jobs that
 * hang, and is not waited for. */
bool layers_have_settled(const struct layers *layers, bool await_starts)
{
	const struct target *target = NULL;

	while ((target = process_table_next(layers->processes, target))) {
		if (!target->is_early)
			continue;
		if (!is_settled(layers, target) &&
		    workers_busy(layers->workers))
			return false;
		if (await_starts &&
		    instance_table_awaits_start(layers->instances, target))
			return false;
	}
	return true;
}

/* An untraceable program may be a wrapper, and is worth following. */
static bool is_untraceable(const struct file *file)
{
	return file_runtime_name(file) && !file_plan(file);
}

static enum readiness readiness_by_files(const struct target *target)
{
	enum readiness readiness = READY_WITHOUT_RUNTIME;

	VECTOR_FOREACH(mapped, &target->files) {
		const struct plan *plan = file_plan(mapped->file);

		if (is_untraceable(mapped->file))
			continue;
		if (!plan || !plan->collector_is_pluggable)
			return READY_WITH_RUNTIME;
		readiness = READY_WITH_RUNTIME_SO_FAR;
	}
	return readiness;
}

enum readiness layers_readiness(const struct layers *layers,
				const struct target *target)
{
	if (target && !is_settled(layers, target) &&
	    workers_busy(layers->workers))
		return STILL_LOOKING;
	if (!target || !target->files.count)
		return READY_WITHOUT_RUNTIME;
	if (instance_table_awaits_start(layers->instances, target))
		return RUNTIME_STARTING;
	return readiness_by_files(target);
}
