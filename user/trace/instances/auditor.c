/* Runs each instance's audit (model/audit.h): decides when to read the
 * runtime's own count, reports the result as counters, and warns of a gap.
 *
 * A process that has used no CPU cannot have collected, so it is not read. That
 * keeps the audit nearly free on a host with thousands of idle processes. */
#include <inttypes.h>
#include <sys/param.h>

#include "base/clock.h"
#include "trace/instances/count_reading.h"
#include "trace/instances/watcher.h"

#define READ_AT_MOST_EVERY (200 * MILLISECOND)
/* With many busy processes, each waits longer, to keep to this rate. */
#define MAX_READINGS_PER_SECOND 200
/* A process that wakes for timers but does not collect is read less and less
 * often, unless it has used this much CPU since its last reading. */
#define CPU_WORTH_A_READING (10 * MILLISECOND)
#define QUIET_READINGS_BEFORE_RESTS 4
#define LONGEST_REST (64 * SECOND)
/* A runtime that is starting is asked again after this, then after twice that,
 * and so on, so that even a short program gets a reading. */
#define FIRST_RETRY (2 * MILLISECOND)
#define QUICK_RETRIES 8
/* When tracing stops, each round of last readings may take this long. */
#define LAST_READINGS_WITHIN (200 * MILLISECOND)
#define WARNINGS_PER_FILE 10

struct auditor {
	struct subject *subject;
	struct instance *instance;
	struct audit audit;
	struct audit_job *job; /* The reading in progress, or NULL. */
	struct event *retry;
	int retries;
	bool has_no_count;
	bool first_thread_only;
	bool warned;
	int64_t read_at;
	int64_t cpu_ns;	    /* The process's CPU time at the last reading. */
	int quiet_readings; /* In a row, at which the count had not moved. */
};

struct audit_job {
	struct job job;
	struct auditor *auditor; /* NULL if its instance has closed since. */
	struct count_reading request;
};

static const struct runtime *runtime_of(const struct auditor *auditor)
{
	return runtimes[auditor->instance->key.runtime];
}

static void warn_of_gap(struct auditor *auditor)
{
	const struct instance *instance = auditor->instance;
	struct file_notes *notes = file_notes(instance->file);

	auditor->warned = true;
	if (++notes->audit_warnings <= WARNINGS_PER_FILE)
		log_line(
			"pid %u, %s: the audit differs: the probes saw %" PRId64
			" collection%s %s than the runtime counted, so its "
			"figures are wrong; %sreport this build, with the "
			"output of `gctrace inspect` for that file",
			instance->key.process.pid, file_path(instance->file),
			auditor->audit.gap, auditor->audit.gap == 1 ? "" : "s",
			auditor->audit.excesses ? "more" : "fewer",
			!runtime_of(auditor)->plan_by_usdt ?
				"" :
			file_plan(instance->file) &&
					file_plan(instance->file)->method ==
						METHOD_CODE ?
				"try --method usdt, and " :
				"try --method code, and ");
	if (notes->audit_warnings == WARNINGS_PER_FILE)
		log_line("further processes of %s whose audit differs are not "
			 "named here; the summary and reports show them",
			 file_path(instance->file));
}

static void report(struct auditor *auditor, counter_list *sample, int64_t now)
{
	instance_add_sample(auditor->instance,
			    &auditor->subject->table->reporter, sample, now);
	VECTOR_FREE(sample);
	if (auditor->audit.gap && !auditor->warned)
		warn_of_gap(auditor);
}

static bool may_get_probes(const struct auditor *auditor,
			   const struct file *file)
{
	const struct plan *plan = file_plan(file);

	if (file_obstacle(file) ||
	    process_probes_obstacle(auditor->subject, file))
		return false;
	return plan ? plan->runtime == auditor->instance->key.runtime :
		      file_state(file) == FILE_OPENING;
}

static void allow_for_plugins(struct auditor *auditor, uint64_t probed_files)
{
	uint64_t files = 0;

	if (!runtime_of(auditor)->has_plugins)
		return;
	VECTOR_FOREACH(mapped, &auditor->subject->target->files)
		files += may_get_probes(auditor, mapped->file);
	if (files > probed_files)
		audit_await_file(&auditor->audit);
}

static void add_reading(struct auditor *auditor,
			const struct count_reading *request)
{
	const struct audit_reading *reading = &request->reading;
	counter_list sample = { 0 };

	/* A second file may have collected before it got its probes. */
	if (auditor->audit.last.own == UNKNOWN && reading->sources > 1)
		auditor->audit = audit_new(auditor->audit.own_at_start);
	auditor->quiet_readings = reading->own == auditor->audit.last.own ?
					  auditor->quiet_readings + 1 :
					  0;
	auditor->first_thread_only = request->first_thread_only;
	allow_for_plugins(auditor, reading->sources);
	audit_add(&auditor->audit, reading, &sample);
	report(auditor, &sample,
	       auditor->instance->ended ? auditor->instance->ended :
					  clock_monotonic());
}

static void begin_reading(struct auditor *auditor);

static void on_retry(evutil_socket_t fd, short what, void *auditor)
{
	(void)fd;
	(void)what;
	begin_reading(auditor);
}

static void retry_soon(struct auditor *auditor)
{
	struct timeval delay;

	auditor->quiet_readings++;
	if (auditor->retries >= QUICK_RETRIES ||
	    auditor->audit.last.own != UNKNOWN)
		return;
	delay = timeval_of(FIRST_RETRY << auditor->retries++);
	if (!auditor->retry)
		auditor->retry = evtimer_new(
			auditor->subject->table->setup.base, on_retry, auditor);
	event_add(auditor->retry, &delay);
}

/* A reading may have been taken after the probes had stopped counting. */
static bool probes_have_stopped(const struct auditor *auditor)
{
	return auditor->subject->table->audits_ended ||
	       (auditor->instance->ended && !auditor->subject->target->ended);
}

static void act_on_result(struct auditor *auditor,
			  const struct count_reading *request)
{
	if (request->result == COUNT_NOT_STARTED)
		audit_expect_all(&auditor->audit,
				 slack_of(runtime_of(auditor)));
	if (request->result == COUNT_READ)
		add_reading(auditor, request);
	else if (request->result == COUNT_NONE)
		auditor->has_no_count = true;
	else
		retry_soon(auditor);
}

static void run_reading(struct job *job)
{
	count_reading_take(&CONTAINER_OF(job, struct audit_job, job)->request);
}

static void reading_done(struct job *done)
{
	struct audit_job *job = CONTAINER_OF(done, struct audit_job, job);

	if (job->auditor)
		job->auditor->job = NULL;
	if (job->auditor && !probes_have_stopped(job->auditor))
		act_on_result(job->auditor, &job->request);
	VECTOR_FREE(&job->request.files);
	free(job);
}

/* Only files whose probes are in place are counted. */
static void list_files(const struct auditor *auditor,
		       struct count_reading *request)
{
	VECTOR_FOREACH(mapped, &auditor->subject->target->files) {
		const struct plan *plan = file_plan(mapped->file);

		if (plan && plan->runtime == request->key.runtime &&
		    (file_probed_since(mapped->file) ||
		     process_probes_since(auditor->subject, mapped->file)))
			VECTOR_PUSH(&request->files,
				    ((struct counted_file){ *plan,
							    mapped->mapping }));
	}
	VECTOR_FOREACH(file, &request->files)
		file->mapping.process = request->key.process;
}

static bool can_be_read(const struct auditor *auditor)
{
	return !auditor->job && !auditor->has_no_count &&
	       !auditor->instance->ended &&
	       !auditor->subject->table->audits_ended;
}

static void begin_reading(struct auditor *auditor)
{
	const struct target *target = auditor->subject->target;
	const struct instance_table *table = auditor->subject->table;
	struct count_reading request = { table->setup.kernel,
					 auditor->instance->key, target->tid,
					 .result = COUNT_UNREADABLE };

	if (can_be_read(auditor))
		list_files(auditor, &request);
	if (!request.files.count)
		return;
	auditor->read_at = clock_monotonic();
	auditor->cpu_ns = kernel_cpu_time(target->key.pid);
	auditor->job = xcalloc(1, sizeof(*auditor->job));
	*auditor->job = (struct audit_job){ { .owner = target->uid,
					      .run = run_reading,
					      .done = reading_done },
					    auditor,
					    request };
	workers_submit(table->setup.workers, &auditor->job->job);
}

/* Returns the count if it is that runtime's, and otherwise UNKNOWN. */
static int64_t count_for(const struct count_taken *taken, uint32_t runtime)
{
	return taken->is_known && taken->runtime == runtime ?
		       taken->collections :
		       UNKNOWN;
}

static struct audit audit_for(struct subject *subject,
			      const struct instance *instance)
{
	const struct target *target = subject->target;
	uint32_t runtime = instance->key.runtime;
	bool is_resumed = subject->audited_runtimes & 1U << runtime;
	struct audit audit = audit_new(
		is_resumed ? UNKNOWN :
		target->began_by_exec ?
			     0 :
			     count_for(&target->count_at_fork, runtime));

	subject->audited_runtimes |= 1U << runtime;
	if (instance->probed_from_birth)
		audit_expect_all(&audit, slack_of(runtimes[runtime]));
	return audit;
}

void auditor_start(struct subject *subject, struct instance *instance)
{
	if (instance->auditor || instance->watcher ||
	    !file_plan(instance->file)->has_count)
		return;
	instance->auditor = xcalloc(1, sizeof(*instance->auditor));
	*instance->auditor = (struct auditor){ subject, instance,
					       audit_for(subject, instance),
					       .cpu_ns = UNKNOWN };
	begin_reading(instance->auditor);
}

void auditor_end(struct auditor *auditor, const struct instance_state *state)
{
	const struct instance *instance = auditor->instance;
	const struct target *target = auditor->subject->target;
	int64_t audits_ended = auditor->subject->table->audits_ended;
	bool ran_until_exit = instance->ended == target->ended &&
			      (!audits_ended || target->ended < audits_ended);
	counter_list sample = { 0 };

	allow_for_plugins(auditor, auditor->audit.last.sources);
	audit_end(
		&auditor->audit,
		ran_until_exit && !auditor->has_no_count ?
			count_for(&target->count_at_exit,
				  instance->key.runtime) :
			UNKNOWN,
		state ? probed_collections(state, auditor->first_thread_only) :
			0,
		slack_of(runtime_of(auditor)), &sample);
	report(auditor, &sample, instance->ended);
}

void auditor_free(struct auditor *auditor)
{
	if (!auditor)
		return;
	if (auditor->job)
		auditor->job->auditor = NULL;
	if (auditor->retry)
		event_free(auditor->retry);
	free(auditor);
}

/* The CPU time that the process has used since its last reading. */
static int64_t cpu_since_reading(const struct auditor *auditor)
{
	return kernel_cpu_time(auditor->instance->key.process.pid) -
	       auditor->cpu_ns;
}

static int64_t rest_of(const struct auditor *auditor)
{
	int doublings = auditor->quiet_readings - QUIET_READINGS_BEFORE_RESTS;

	return doublings < 0 ? 0 :
			       MIN(SECOND << MIN(doublings, 8), LONGEST_REST);
}

static bool wants_reading(const struct auditor *auditor, int64_t now)
{
	int64_t used;

	if (!can_be_read(auditor))
		return false;
	if (audit_is_in_doubt(&auditor->audit))
		return true;
	used = auditor->subject->cpu_ns - auditor->cpu_ns;
	return used >= CPU_WORTH_A_READING ||
	       (used && now - auditor->read_at >= rest_of(auditor));
}

/* Begins a reading for each instance that `is_due` chooses. */
static void read_those(struct instance_table *table,
		       bool (*is_due)(struct auditor *auditor, int64_t now))
{
	int64_t now = clock_monotonic();
	const struct subject *subject;

	TAILQ_FOREACH(subject, &table->running, link)
		VECTOR_FOREACH(instance, &subject->instances)
			if ((*instance)->auditor &&
			    is_due((*instance)->auditor, now))
				begin_reading((*instance)->auditor);
}

static bool is_due_in_sweep(struct auditor *auditor, int64_t now)
{
	struct instance_table *table = auditor->subject->table;

	if (!wants_reading(auditor, now))
		return false;
	table->readings_wanted++;
	return now - auditor->read_at >= table->between_readings;
}

void auditors_read_if_due(struct instance_table *table)
{
	table->between_readings =
		MAX(READ_AT_MOST_EVERY,
		    table->readings_wanted * SECOND / MAX_READINGS_PER_SECOND);
	table->readings_wanted = 0;
	read_those(table, is_due_in_sweep);
}

static bool is_due_at_end(struct auditor *auditor, int64_t now)
{
	(void)now;
	return can_be_read(auditor) && cpu_since_reading(auditor);
}

static bool is_in_doubt(struct auditor *auditor, int64_t now)
{
	(void)now;
	return audit_is_in_doubt(&auditor->audit);
}

void instance_table_take_last_counts(struct instance_table *table)
{
	struct workers *workers = table->setup.workers;

	watchers_take_last_readings(table);
	workers_wait(workers, LAST_READINGS_WITHIN);
	read_those(table, is_due_at_end);
	workers_wait(workers, LAST_READINGS_WITHIN);
	read_those(table, is_in_doubt);
	workers_wait(workers, LAST_READINGS_WITHIN);
	table->audits_ended = clock_monotonic();
}
