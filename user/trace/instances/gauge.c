#include "trace/instances/gauge.h"

#include <sys/param.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "trace/instances/gauge_reading.h"
#include "trace/instances/watcher.h"
#include "trace/kernel/sampler.h"

#define READ_AT_MOST_EVERY (200 * MILLISECOND)
/* With many busy processes, each waits longer, to keep to this rate. */
#define MAX_READINGS_PER_SECOND 200
/* A process that does not pause is read once it has used this much CPU. */
#define CPU_WORTH_A_READING (10 * MILLISECOND)
/* Limits and settings are read again, and repeated for a file that has been
 * rotated since. */
#define THOROUGH_EVERY MINUTE
/* A process that was first traced this soon is measured from its start. */
#define SEEN_FROM_START_WITHIN SECOND
#define LAST_READINGS_WITHIN (200 * MILLISECOND)
/* The sampling of a process stops once it has been idle for this long. Work
 * that comes in bursts, such as a scrape every 15 s, is still sampled whole. */
#define SAMPLE_IDLE_FOR (30 * SECOND)

struct gauge {
	struct subject *subject;
	struct instance *instance;
	struct kernel *kernel;
	struct gauge_job *job; /* The reading in progress, or NULL. */
	int64_t read_at;
	int64_t thorough_at;
	/* The process's CPU time at the last sample, or at the start. UNKNOWN
	 * until a first reading has set the start. */
	int64_t cpu_ns;
	int64_t start_read_at; /* 0 unless gauge_start() read the CPU clock. */
	/* Since the last reading began, which may lack that pause's CPU time.
	 */
	bool has_paused;
	int64_t pause_cpu_ns;	 /* Since the last sample, like the next two. */
	int64_t unshared_cpu_ns; /* See add_share_by_ticks(). */
	/* The length of the pauses whose CPU time is not known. */
	int64_t pause_guess_ns;
	counter_list pending;
	counter_list reported; /* The levels, as last reported. */
	bool runtime_has_limit;
	void *pause_memo;
	struct sampling sampling;
	struct gauge_memory memory; /* The job holds it while it runs. */
};

struct gauge_job {
	struct job job;
	struct gauge *gauge; /* NULL if its instance has closed since. */
	struct gauge_reading reading;
};

static const struct measures *measures_of(const struct gauge *gauge)
{
	return &runtimes[gauge->instance->key.runtime]->measures;
}

static void *pause_memo_of(struct gauge *gauge)
{
	if (!gauge->pause_memo)
		gauge->pause_memo = xcalloc(1, MEASURE_MEMO_BYTES);
	return gauge->pause_memo;
}

/* Probes are on before the process's CPU clock is first read. The start moves
 * back over a pause in between, or GC's CPU time could exceed the process's. */
static void cover_early_pause(struct gauge *gauge, int64_t began,
			      int64_t cpu_ns)
{
	if (began < gauge->start_read_at && gauge->cpu_ns != UNKNOWN)
		gauge->cpu_ns -= MIN(MIN(cpu_ns, gauge->start_read_at - began),
				     gauge->cpu_ns);
}

void gauge_note_pauses(struct gauge *gauge, const struct gc_event *event)
{
	const struct measures *measures = measures_of(gauge);
	int64_t cpu_ns = event->cpu_ns;

	gauge->has_paused = true;
	if (cpu_ns < 0 && measures->thread_cpu)
		cpu_ns = counter_find(event->counters, event->counter_count,
				      measures->thread_cpu);
	if (cpu_ns >= 0) {
		gauge->pause_cpu_ns += cpu_ns;
		cover_early_pause(gauge, event->clock, cpu_ns);
	} else {
		gauge->pause_guess_ns += event->total_ns;
	}
	if (measures->note_pause && event->kind == EVENT_PAUSE)
		measures->note_pause(event, pause_memo_of(gauge),
				     &gauge->pending);
}

static void note_state(struct gauge *gauge, const struct instance_state *state,
		       counter_list *sample)
{
	if (state && measures_of(gauge)->note_state)
		measures_of(gauge)->note_state(state->own, pause_memo_of(gauge),
					       sample);
}

static void add_gc_cpu(struct gauge *gauge, int64_t thread_cpu_ns,
		       int64_t process_cpu_ns)
{
	counter_list *sample = &gauge->pending;
	/* A pause that was waiting for a CPU is longer than what it used. */
	int64_t guess_ns = MIN(gauge->pause_guess_ns,
			       MAX(process_cpu_ns - gauge->pause_cpu_ns, 0));

	switch (measures_of(gauge)->gc_cpu) {
	case GC_CPU_IN_PAUSES:
		sample_add(sample, &counter_gc_cpu, gauge->pause_cpu_ns);
		if (guess_ns)
			sample_add(sample, &counter_gc_cpu_est, guess_ns);
		break;
	case GC_CPU_IN_THREADS:
		sample_add(sample, &counter_gc_cpu, thread_cpu_ns);
		break;
	case GC_CPU_SAMPLED:
		break;
	}
}

/* One that could never be sampled reports the process's CPU time alone. */
static bool is_sampled(const struct gauge *gauge)
{
	return measures_of(gauge)->gc_cpu == GC_CPU_SAMPLED &&
	       (!gauge->sampling.has_failed || gauge->sampling.has_reported);
}

/* CPU time is held back until there are samples to share it out by. */
static void add_share_by_ticks(struct gauge *gauge, int64_t used_ns)
{
	int64_t gc_ns;

	gauge->unshared_cpu_ns += used_ns;
	gc_ns = watcher_gc_part_of(gauge->instance->watcher,
				   gauge->unshared_cpu_ns);
	if (gc_ns == UNKNOWN)
		return;
	sample_add(&gauge->pending, &counter_gc_cpu_est, gc_ns);
	sample_add(&gauge->pending, &counter_process_cpu,
		   gauge->unshared_cpu_ns);
	gauge->unshared_cpu_ns = 0;
}

static void add_cpu(struct gauge *gauge, int64_t thread_cpu_ns,
		    int64_t process_cpu_ns)
{
	if (is_sampled(gauge)) {
		sampling_report(&gauge->sampling, gauge->subject,
				&gauge->instance->key, process_cpu_ns,
				&gauge->pending);
	} else if (gauge->cpu_ns != UNKNOWN) {
		int64_t used_ns = MAX(process_cpu_ns - gauge->cpu_ns, 0);

		if (gauge->instance->watcher &&
		    measures_of(gauge)->gc_cpu == GC_CPU_IN_PAUSES) {
			add_share_by_ticks(gauge, used_ns);
		} else {
			add_gc_cpu(gauge, thread_cpu_ns, used_ns);
			sample_add(&gauge->pending, &counter_process_cpu,
				   used_ns);
		}
	}
	gauge->cpu_ns = MAX(gauge->cpu_ns, process_cpu_ns);
	gauge->pause_cpu_ns = gauge->pause_guess_ns = 0;
}

static void add_counter(struct gauge *gauge, const struct counter *counter)
{
	if (counter->def->kind == COUNTER_LEVEL) {
		if (counter_value(&gauge->reported, counter->def) ==
		    counter->value)
			return;
		counters_add(&gauge->reported, counter, 1);
	}
	counters_add(&gauge->pending, counter, 1);
}

static void add_counters(struct gauge *gauge, struct gauge_reading *reading)
{
	counter_list *counters = &reading->counters;
	struct instance_state state;

	if (measures_of(gauge)->note_state && !reading->sets_start &&
	    kernel_read_state(reading->kernel, &reading->key, &state))
		note_state(gauge, &state, counters);
	gauge->runtime_has_limit |=
		counter_value(counters, &counter_heap_limit) >= 0;
	if (!gauge->runtime_has_limit)
		sample_add(counters, &counter_heap_limit,
			   counter_value(counters, &setting_cgroup_memory));
	if (reading->is_thorough)
		VECTOR_FREE(&gauge->reported);
	VECTOR_FOREACH(counter, counters)
		if (!reading->sets_start || counter->def->kind == COUNTER_LEVEL)
			add_counter(gauge, counter);
}

static void report(struct gauge *gauge, int64_t now)
{
	instance_add_sample(gauge->instance, &gauge->subject->table->reporter,
			    &gauge->pending, now);
	VECTOR_FREE(&gauge->pending);
}

static void run_reading(struct job *job)
{
	gauge_reading_take(&CONTAINER_OF(job, struct gauge_job, job)->reading);
}

static void reading_done(struct job *done)
{
	struct gauge_job *job = CONTAINER_OF(done, struct gauge_job, job);
	struct gauge_reading *reading = &job->reading;
	struct gauge *gauge = job->gauge;

	if (gauge) {
		gauge->job = NULL;
		gauge->memory = reading->memory;
		sampling_start_done(&gauge->sampling, gauge->subject,
				    &reading->sampling,
				    reading->process_cpu_ns);
	} else {
		gauge_memory_free(&reading->memory);
		if (reading->sampling.has_begun)
			sampler_forget(reading->kernel, &reading->key.process);
	}
	if (gauge && reading->process_cpu_ns != UNKNOWN) {
		add_cpu(gauge, reading->thread_cpu_ns, reading->process_cpu_ns);
		add_counters(gauge, reading);
		report(gauge, gauge->instance->ended ? gauge->instance->ended :
						       clock_monotonic());
	}
	VECTOR_FREE(&reading->counters);
	VECTOR_FREE(&reading->sampling.files);
	free(job);
}

static bool can_be_read(const struct gauge *gauge)
{
	return !gauge->job && !gauge->instance->ended &&
	       file_plan(gauge->instance->file);
}

/* A pause in a process that is otherwise idle does not start the sampling. */
static bool wants_sampling(const struct gauge *gauge)
{
	return measures_of(gauge)->gc_cpu == GC_CPU_SAMPLED &&
	       (!gauge->read_at ||
		gauge->subject->cpu_ns - gauge->cpu_ns >= CPU_WORTH_A_READING);
}

static void begin_reading(struct gauge *gauge)
{
	const struct instance_table *table = gauge->subject->table;
	const struct target *target = gauge->subject->target;
	struct gauge_job *job = xcalloc(1, sizeof(*job));
	int64_t now = clock_monotonic();

	job->job = (struct job){ .owner = target->uid,
				 .run = run_reading,
				 .done = reading_done };
	job->gauge = gauge;
	job->reading = (struct gauge_reading){
		.kernel = table->setup.kernel,
		.key = gauge->instance->key,
		.tid = target->tid,
		.plan = *file_plan(gauge->instance->file),
		.mapping = subject_mapping_of(gauge->subject,
					      gauge->instance->file),
		.has_no_probes = gauge->instance->watcher,
		.sets_start = gauge->cpu_ns == UNKNOWN,
		.is_thorough = !gauge->read_at ||
			       now - gauge->thorough_at >= THOROUGH_EVERY,
		.memory = gauge->memory,
	};
	if (wants_sampling(gauge))
		sampling_prepare(&gauge->sampling, gauge->subject,
				 gauge->instance, &job->reading.sampling,
				 &gauge->pending);
	job->reading.is_sampled = gauge->sampling.is_on;
	if (job->reading.is_thorough)
		gauge->thorough_at = now;
	gauge->memory = (struct gauge_memory){ 0 };
	gauge->read_at = now;
	gauge->has_paused = false;
	gauge->job = job;
	workers_submit(table->setup.workers, &job->job);
}

void gauge_start(struct subject *subject, struct instance *instance)
{
	const struct target *target = subject->target;
	struct gauge *gauge;

	if (instance->gauge)
		return;
	gauge = instance->gauge = xcalloc(1, sizeof(*gauge));
	*gauge =
		(struct gauge){ subject, instance, subject->table->setup.kernel,
				.cpu_ns = UNKNOWN };
	if (instance->began - target->born < SEEN_FROM_START_WITHIN)
		gauge->cpu_ns = target->cpu_at_birth;
	if ((gauge->cpu_ns != UNKNOWN && !is_sampled(gauge)) ||
	    !can_be_read(gauge))
		return;
	/* Only threads, samples and the runtime's own sums need a reading to
	 * start. */
	if (measures_of(gauge)->gc_cpu == GC_CPU_IN_PAUSES) {
		gauge->cpu_ns = kernel_cpu_time(target->key.pid);
		gauge->start_read_at = clock_monotonic();
	} else {
		begin_reading(gauge);
	}
}

static void add_bad_end(struct gauge *gauge)
{
	const struct target *target = gauge->subject->target;
	int status = target->wait_status;

	if (WIFSIGNALED(status))
		sample_add(&gauge->pending, &counter_exit_signal,
			   WTERMSIG(status));
	else if (WEXITSTATUS(status))
		sample_add(&gauge->pending, &counter_exit_status,
			   WEXITSTATUS(status));
	if (target->was_oom_killed)
		sample_add(&gauge->pending, &counter_oom_killed, 1);
}

/* A collector's threads take their CPU times with them as they end. So for such
 * a runtime, the last moments are in neither figure. */
void gauge_end(struct gauge *gauge, const struct instance_state *state)
{
	const struct target *target = gauge->subject->target;
	counter_list last = { 0 };

	note_state(gauge, state, &last);
	VECTOR_FOREACH(counter, &last)
		add_counter(gauge, counter);
	VECTOR_FREE(&last);
	if (!gauge->read_at && !gauge->has_paused && !gauge->pending.count)
		return;
	if ((measures_of(gauge)->gc_cpu == GC_CPU_IN_PAUSES ||
	     is_sampled(gauge)) &&
	    target->cpu_at_end != UNKNOWN)
		add_cpu(gauge, UNKNOWN, target->cpu_at_end);
	add_bad_end(gauge);
	report(gauge, gauge->instance->ended);
}

void gauge_free(struct gauge *gauge)
{
	if (!gauge)
		return;
	if (gauge->job)
		gauge->job->gauge = NULL;
	sampling_stop(&gauge->sampling, gauge->kernel,
		      &gauge->instance->key.process);
	gauge_memory_free(&gauge->memory);
	VECTOR_FREE(&gauge->pending);
	VECTOR_FREE(&gauge->reported);
	free(gauge->pause_memo);
	free(gauge);
}

/* An idle process is not read, and gets no samples. */
static bool wants_reading(const struct gauge *gauge)
{
	return gauge && can_be_read(gauge) &&
	       (gauge->has_paused ||
		gauge->subject->cpu_ns - gauge->cpu_ns >= CPU_WORTH_A_READING);
}

static void rest_if_idle(struct gauge *gauge, int64_t now)
{
	if (gauge && now - gauge->read_at >= SAMPLE_IDLE_FOR)
		sampling_stop(&gauge->sampling, gauge->kernel,
			      &gauge->instance->key.process);
}

/* Returns how many gauges wanted a reading. */
static int64_t read_those_due(struct instance_table *table, int64_t rest_ns)
{
	int64_t now = clock_monotonic(), wanted = 0;
	const struct subject *subject;

	TAILQ_FOREACH(subject, &table->running, link) {
		VECTOR_FOREACH(instance, &subject->instances) {
			struct gauge *gauge = (*instance)->gauge;

			if (!wants_reading(gauge)) {
				rest_if_idle(gauge, now);
				continue;
			}
			wanted++;
			if (now - gauge->read_at >= rest_ns)
				begin_reading(gauge);
		}
	}
	return wanted;
}

void gauges_read_if_due(struct instance_table *table)
{
	table->busy_gauges =
		read_those_due(table, MAX(READ_AT_MOST_EVERY,
					  table->busy_gauges * SECOND /
						  MAX_READINGS_PER_SECOND));
}

void gauges_take_last_readings(struct instance_table *table)
{
	workers_wait(table->setup.workers, LAST_READINGS_WITHIN);
	read_those_due(table, 0);
	workers_wait(table->setup.workers, LAST_READINGS_WITHIN);
}
