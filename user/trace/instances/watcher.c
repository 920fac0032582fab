#include "trace/instances/watcher.h"

#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "trace/instances/ledger.h"
#include "trace/instances/long_pauses.h"
#include "trace/instances/watch_reading.h"
#include "trace/kernel/ticks.h"

#define READ_AT_MOST_EVERY (200 * MILLISECOND)
/* With many busy processes, each waits longer, to keep to this rate. */
#define MAX_READINGS_PER_SECOND 200
/* A runtime that is starting is asked again after a quarter of the time so far,
 * and from then on once an interval. */
#define SOONEST_RETRY (2 * MILLISECOND)
#define RETRY_QUICKLY_FOR (2 * SECOND)
#define LAST_READINGS_WITHIN (200 * MILLISECOND)
/* A program that was first seen this young is counted from its start. */
#define COUNTED_FROM_START_WITHIN (10 * SECOND)
/* So much CPU time should give hundreds of samples. */
#define JUDGED_CPU_NS (2 * SECOND)
/* A CPU with nohz_full still has the odd tick. Any other has far more. */
#define MOST_TICKS_PER_SAMPLE 10
/* The shortest pause that is reported by itself spans two samples. */
#define LONG_TICKS 2

struct watcher {
	struct subject *subject;
	struct instance *instance;
	struct watch_job *job; /* The reading in progress, or NULL. */
	struct event *retry;
	int64_t since;
	int64_t read_at;
	int64_t cpu_ns; /* The process's CPU time at the last reading. */
	bool has_read;
	bool is_watched;

	struct ledger ledger;
	int64_t pauses_read; /* See struct watch_reading. */
	/* What BPF copies. Empty for good once the count has moved elsewhere.
	 */
	struct count_words words;
	uint64_t source;
	long_pause_list in_progress;

	struct sampled_totals sampled;
	/* Its two counts, when CPU time was last shared out. */
	uint64_t shared_samples;
	uint64_t shared_gc_samples;
	/* The process's CPU time, or 0, and its samples, when there were last
	 * enough of those. */
	int64_t cpu_when_enough;
	uint64_t samples_when_enough;
	int starved_sweeps;
};

struct watch_job {
	struct job job;
	struct watcher *watcher; /* NULL if its instance has closed since. */
	struct watch_reading reading;
};

static const struct sample_hooks *hooks_of(const struct watcher *watcher)
{
	return &runtimes[watcher->instance->key.runtime]->samples;
}

static const struct reporter *reporter_of(const struct watcher *watcher)
{
	return &watcher->subject->table->reporter;
}

static void report_pause(struct watcher *watcher,
			 const struct pause_record *pause)
{
	ledger_note_pause(&watcher->ledger, pause->generation, pause->pause_ns);
	instance_add_record(watcher->instance, reporter_of(watcher), pause);
}

static void end_long_pause(struct watcher *watcher, uint64_t mark,
			   enum record_kind kind)
{
	struct pause_record *pause =
		long_pauses_take(&watcher->in_progress, mark);

	if (!pause)
		return;
	long_pause_complete(pause, kind, ticks_period_ns());
	report_pause(watcher, pause);
	free(pause);
}

void watcher_add_record(struct watcher *watcher,
			const struct pause_record *record)
{
	if (record->header.kind == RECORD_PAUSE_SO_FAR)
		long_pauses_add(&watcher->in_progress, record);
	else
		end_long_pause(watcher, record->sighted.mark, RECORD_PAUSE);
}

static void add_own_pause(struct watcher *watcher, struct own_pause own)
{
	int64_t end = own.end - reporter_of(watcher)->wall_offset;
	struct pause_record pause = { .header.length = RECORD_BYTES(0),
				      .pause_ns = own.ns };

	if (own.ns < LONG_TICKS * ticks_period_ns() || own.ns > HOUR)
		return;
	/* The wall clock may have been stepped since. */
	end = MAX(MIN(end, clock_monotonic()), watcher->since);
	pause.start = (uint64_t)(end - own.ns);
	long_pause_complete(&pause, RECORD_PAUSE, 0);
	report_pause(watcher, &pause);
}

static void report_estimates(struct watcher *watcher, int64_t now)
{
	struct ledger_page in_progress = { 0 }, owed;

	if (!watcher->instance->process)
		return;
	VECTOR_FOREACH(pause, &watcher->in_progress)
		in_progress.lines[(*pause)->generation % MAX_GENERATIONS]
			.paused_ns += (*pause)->pause_ns + ticks_period_ns();
	owed = ledger_settle(&watcher->ledger, &in_progress);
	for (size_t i = 0; i < MAX_GENERATIONS; i++)
		if (owed.lines[i].collections || owed.lines[i].paused_ns)
			instance_add_estimate(watcher->instance,
					      reporter_of(watcher), i,
					      owed.lines[i].collections,
					      owed.lines[i].paused_ns, now);
}

static void show_pause_in_progress(const struct watcher *watcher)
{
	const struct instance *instance = watcher->instance;
	struct process *process = instance->process;

	VECTOR_FOREACH(pause, &watcher->in_progress) {
		if (!process || (*pause)->pause_ns <= process->open_pause_ns)
			continue;
		process->open_pause_ns = (*pause)->pause_ns;
		process->open_pause_generation =
			name_at(&runtimes[instance->key.runtime]->generations,
				(*pause)->generation);
	}
}

void watcher_note_state(struct watcher *watcher,
			const struct instance_state *state)
{
	watcher->sampled = state->sampled;
	ledger_add_samples(&watcher->ledger, &state->sampled, &watcher->words);
}

static bool are_enough(uint64_t samples, int64_t cpu_ns)
{
	return samples && (int64_t)samples >= cpu_ns / ticks_period_ns() /
						      MOST_TICKS_PER_SAMPLE;
}

int64_t watcher_gc_part_of(struct watcher *watcher, int64_t cpu_ns)
{
	uint64_t all = watcher->sampled.samples - watcher->shared_samples;
	uint64_t gc = watcher->sampled.gc_samples - watcher->shared_gc_samples;

	if (!are_enough(all, cpu_ns))
		return UNKNOWN;
	watcher->shared_samples += all;
	watcher->shared_gc_samples += gc;
	return (int64_t)((double)cpu_ns * (double)MIN(gc, all) / (double)all);
}

static int64_t count_at_fork(const struct watcher *watcher)
{
	const struct count_taken *taken =
		&watcher->subject->target->count_at_fork;

	return taken->is_known && taken->runtime ==
					  watcher->instance->key.runtime ?
		       taken->collections :
		       UNKNOWN;
}

static void add_count(struct watcher *watcher,
		      const struct watch_reading *reading)
{
	const struct own_count *count = &reading->count;

	watcher->source = watcher->source ?: count->source;
	watcher->words = count->words;
	if (count->words.count && count->source != watcher->source)
		watcher->words.count = 0;
	ledger_add_reading(&watcher->ledger, count, count_at_fork(watcher));
	watcher->pauses_read = (int64_t)(count->collections & INT64_MAX);
	VECTOR_FOREACH(pause, &reading->pauses)
		add_own_pause(watcher, *pause);
}

static void begin_reading(struct watcher *watcher);

static void on_retry(evutil_socket_t fd, short what, void *watcher)
{
	(void)fd;
	(void)what;
	begin_reading(watcher);
}

static bool has_all_started(const struct watcher *watcher)
{
	return watcher->is_watched &&
	       (watcher->source || watcher->instance->is_uncounted);
}

static void retry_if_starting(struct watcher *watcher)
{
	int64_t waited = clock_monotonic() - watcher->since;
	struct timeval delay = timeval_of(MAX(waited / 4, SOONEST_RETRY));

	if (has_all_started(watcher) || waited >= RETRY_QUICKLY_FOR)
		return;
	if (!watcher->retry)
		watcher->retry = evtimer_new(
			watcher->subject->table->setup.base, on_retry, watcher);
	event_add(watcher->retry, &delay);
}

static void warn_of_no_samples(const struct watcher *watcher,
			       const char *reason)
{
	struct instance_table *table = watcher->subject->table;

	if (!table->told_of_no_ticks)
		log_line("pid %u is not being sampled, so its times are "
			 "missing, as are those of any other such process: %s",
			 watcher->subject->key.pid, reason);
	table->told_of_no_ticks = true;
}

/* A pause that is over has sent all of its records, so the ring comes first. */
static void act_on_reading(struct watcher *watcher,
			   const struct watch_reading *reading)
{
	if (reading->questions.count)
		ring_drain(watcher->subject->table->pauses);
	VECTOR_FOREACH(question, &reading->questions)
		if (question->is_over)
			end_long_pause(watcher, question->mark, RECORD_PAUSE);
	watcher->has_read = true;
	watcher->is_watched = reading->is_watched;
	watcher->instance->is_uncounted |= reading->result == COUNT_NONE;
	if (reading->result == COUNT_NOT_STARTED)
		ledger_start_at_zero(&watcher->ledger);
	if (reading->result == COUNT_READ)
		add_count(watcher, reading);
	if (*reading->problem.text &&
	    watcher->read_at > watcher->since + SECOND)
		warn_of_no_samples(watcher, reading->problem.text);
	retry_if_starting(watcher);
}

static void run_reading(struct job *job)
{
	watch_reading_take(&CONTAINER_OF(job, struct watch_job, job)->reading);
}

static void reading_done(struct job *done)
{
	struct watch_job *job = CONTAINER_OF(done, struct watch_job, job);

	if (job->watcher) {
		job->watcher->job = NULL;
		act_on_reading(job->watcher, &job->reading);
	}
	watch_reading_free(&job->reading);
	free(job);
}

static void reading_hangs(struct job *late)
{
	struct watch_job *job = CONTAINER_OF(late, struct watch_job, job);

	if (job->watcher)
		job->watcher->has_read = true;
}

static void begin_reading(struct watcher *watcher)
{
	const struct instance *instance = watcher->instance;
	const struct subject *subject = watcher->subject;
	struct watch_job *job;

	if (watcher->job || instance->ended || !file_plan(instance->file) ||
	    subject->table->audits_ended)
		return;
	job = watcher->job = xcalloc(1, sizeof(*job));
	job->job = (struct job){ .owner = subject->target->uid,
				 .run = run_reading,
				 .late = reading_hangs,
				 .done = reading_done };
	job->watcher = watcher;
	job->reading = (struct watch_reading){
		.kernel = subject->table->setup.kernel,
		.key = instance->key,
		.tid = subject->target->tid,
		.slot = file_slot(instance->file),
		.plan = *file_plan(instance->file),
		.mapping = subject_mapping_of(subject, instance->file),
		.pauses_read = watcher->pauses_read,
		.is_watched = watcher->is_watched,
	};
	VECTOR_FOREACH(pause, &watcher->in_progress)
		VECTOR_PUSH(&job->reading.questions,
			    ((struct flag_question){ (*pause)->sighted.mark,
						     (*pause)->sighted.flag,
						     false }));
	watcher->read_at = clock_monotonic();
	watcher->cpu_ns = kernel_cpu_time(subject->key.pid);
	workers_submit(subject->table->setup.workers, &job->job);
}

void watcher_start(struct subject *subject, struct instance *instance)
{
	struct watcher *watcher = xcalloc(1, sizeof(*watcher));
	const struct target *target = subject->target;

	*watcher =
		(struct watcher){ subject, instance, .since = clock_monotonic(),
				  .pauses_read = UNKNOWN };
	instance->watcher = watcher;
	instance->is_uncounted = !file_plan(instance->file)->has_count;
	watcher->is_watched = hooks_of(watcher)->read_pauses != NULL;
	if (target->began_by_exec &&
	    watcher->since - target->born < COUNTED_FROM_START_WITHIN) {
		ledger_start_at_zero(&watcher->ledger);
		watcher->pauses_read = 0;
	}
	ticks_create_state(subject->table->setup.kernel, &instance->key,
			   file_slot(instance->file));
	begin_reading(watcher);
}

bool watcher_is_starting(const struct watcher *watcher)
{
	return watcher && watcher->job && !watcher->has_read;
}

/* A pause that was sampled until the very end was cut short. */
void watcher_end(struct watcher *watcher, const struct instance_state *state)
{
	int64_t ended = watcher->instance->ended;

	if (state)
		watcher_note_state(watcher, state);
	while (watcher->in_progress.count) {
		const struct pause_record *pause =
			watcher->in_progress.items[0];
		int64_t unseen_ns =
			ended - (int64_t)pause->start - pause->pause_ns;

		end_long_pause(watcher, pause->sighted.mark,
			       unseen_ns < ticks_period_ns() ?
				       RECORD_UNFINISHED :
				       RECORD_PAUSE);
	}
	report_estimates(watcher, ended);
}

void watcher_free(struct watcher *watcher)
{
	if (!watcher)
		return;
	if (watcher->job)
		watcher->job->watcher = NULL;
	if (watcher->retry)
		event_free(watcher->retry);
	VECTOR_FOREACH(pause, &watcher->in_progress)
		free(*pause);
	VECTOR_FREE(&watcher->in_progress);
	free(watcher);
}

/* A process with many threads uses that much CPU time in a moment, so the
 * shortage must also last. No samples are taken until the run has begun. */
static void watch_for_shortage(struct watcher *watcher, int64_t now)
{
	const struct instance_table *table = watcher->subject->table;
	int64_t cpu_ns = watcher->subject->cpu_ns;

	if (!table->live_since || table->stopping ||
	    hooks_of(watcher)->read_pauses)
		return;
	if (watcher->cpu_when_enough <= 0 ||
	    are_enough(watcher->sampled.samples - watcher->samples_when_enough,
		       cpu_ns - watcher->cpu_when_enough)) {
		watcher->cpu_when_enough = cpu_ns;
		watcher->samples_when_enough = watcher->sampled.samples;
		watcher->starved_sweeps = 0;
	}
	if (cpu_ns - watcher->cpu_when_enough < JUDGED_CPU_NS ||
	    now - watcher->since < JUDGED_CPU_NS || !watcher->starved_sweeps++)
		return;
	warn_of_no_samples(
		watcher,
		watcher->is_watched ?
			"its CPUs have no scheduler tick, as with nohz_full or "
			"highres=off; use --method code" :
			"its collector's state is not where gctrace expects "
			"it");
}

static bool wants_reading(const struct watcher *watcher, int64_t cpu_ns)
{
	if (watcher->in_progress.count)
		return true;
	return cpu_ns != watcher->cpu_ns &&
	       !(watcher->is_watched && watcher->instance->is_uncounted);
}

/* NOLINTBEGIN(bugprone-macro-parentheses): it declares its argument. */
#define FOR_EACH_WATCHER(watcher, table)                                     \
	for (struct subject *subject = TAILQ_FIRST(&(table)->running);       \
	     subject; subject = TAILQ_NEXT(subject, link))                   \
		VECTOR_FOREACH(instance, &subject->instances)                \
			for (struct watcher *watcher = (*instance)->watcher; \
			     watcher; watcher = NULL)
/* NOLINTEND(bugprone-macro-parentheses) */

/* The states hold the time of pauses whose records may still be in the ring. */
void watchers_report(struct instance_table *table, int64_t now)
{
	int64_t rest_ns =
		MAX(READ_AT_MOST_EVERY,
		    table->busy_watchers * SECOND / MAX_READINGS_PER_SECOND);

	if (!table->has_had_watchers)
		return;
	ring_drain(table->pauses);
	table->busy_watchers = 0;
	FOR_EACH_WATCHER(watcher, table) {
		report_estimates(watcher, now);
		show_pause_in_progress(watcher);
		watch_for_shortage(watcher, now);
		if (!wants_reading(watcher, subject->cpu_ns))
			continue;
		table->busy_watchers++;
		if (now - watcher->read_at >= rest_ns)
			begin_reading(watcher);
	}
}

void watchers_take_last_readings(struct instance_table *table)
{
	if (!table->has_had_watchers)
		return;
	workers_wait(table->setup.workers, LAST_READINGS_WITHIN);
	ring_drain(table->pauses);
	FOR_EACH_WATCHER(watcher, table)
		if (wants_reading(watcher, kernel_cpu_time(subject->key.pid)))
			begin_reading(watcher);
	workers_wait(table->setup.workers, LAST_READINGS_WITHIN);
}
