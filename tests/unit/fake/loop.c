#include "loop.h"

#include <poll.h>
#include <sys/param.h>

#include "../unit.h"
#include "base/memory.h"
#include "trace/workers.h"

struct event {
	TAILQ_ENTRY(event) link;
	int fd;
	short flags;
	event_callback_fn callback;
	void *argument;
	int64_t period;
	int64_t due; /* INT64_MAX unless it is a pending timer. */
};

struct waiting_job {
	struct job *job;
	bool has_run;
};

struct workers {
	void (*after_jobs)(void *context);
	void *context;
	VECTOR(struct waiting_job) jobs;
};

static int64_t now;
static TAILQ_HEAD(, event) events;
static struct workers pool;

/* All clocks show the same time, and sleeping moves them. */
int64_t __wrap_clock_read(clockid_t clock);
int64_t __wrap_clock_monotonic(void);
int64_t __wrap_clock_wall_offset(clockid_t clock);
void __wrap_sleep_for(int64_t ns);

int64_t __wrap_clock_read(clockid_t clock)
{
	(void)clock;
	return now;
}

int64_t __wrap_clock_monotonic(void)
{
	return now;
}

int64_t __wrap_clock_wall_offset(clockid_t clock)
{
	(void)clock;
	return 0;
}

void __wrap_sleep_for(int64_t ns)
{
	loop_skip(ns);
}

struct event *event_new(struct event_base *base, evutil_socket_t fd,
			short flags, event_callback_fn callback, void *argument)
{
	struct event *event = xcalloc(1, sizeof(*event));

	(void)base;
	*event = (struct event){ .fd = fd,
				 .flags = flags,
				 .callback = callback,
				 .argument = argument,
				 .due = INT64_MAX };
	TAILQ_INSERT_TAIL(&events, event, link);
	return event;
}

int event_add(struct event *ev, const struct timeval *timeout)
{
	if (timeout) {
		ev->period = timeout->tv_sec * SECOND +
			     timeout->tv_usec * MICROSECOND;
		ev->due = now + ev->period;
	}
	return 0;
}

int event_del(struct event *event)
{
	event->due = INT64_MAX;
	return 0;
}

void event_free(struct event *event)
{
	TAILQ_REMOVE(&events, event, link);
	free(event);
}

evutil_socket_t event_get_fd(const struct event *ev)
{
	return ev->fd;
}

static struct event *first_ready(void)
{
	struct event *event;

	TAILQ_FOREACH(event, &events, link)
		if (event->due <= now ||
		    (event->fd >= 0 &&
		     poll(&(struct pollfd){ event->fd, POLLIN, 0 }, 1, 0) > 0))
			break;
	return event;
}

static int64_t next_due(void)
{
	const struct event *event;
	int64_t due = INT64_MAX;

	TAILQ_FOREACH(event, &events, link)
		due = MIN(due, event->due);
	return due;
}

void loop_fire_events(void)
{
	struct event *event;

	while ((event = first_ready())) {
		event->due = event->period && event->flags & EV_PERSIST ?
				     now + event->period :
				     INT64_MAX;
		event->callback(event->fd, 0, event->argument);
	}
}

int event_base_loop(struct event_base *base, int flags)
{
	(void)base;
	(void)flags;
	if (!loop_step_job(0)) {
		now = MAX(now, next_due());
		loop_fire_events();
	}
	return 0;
}

struct workers *workers_new(struct event_base *base,
			    void (*after_jobs)(void *context), void *context)
{
	(void)base;
	pool = (struct workers){ .after_jobs = after_jobs, .context = context };
	return &pool;
}

void workers_submit(struct workers *workers, struct job *job)
{
	job->started = now;
	VECTOR_PUSH(&workers->jobs, ((struct waiting_job){ job, false }));
}

bool workers_busy(const struct workers *workers)
{
	return workers->jobs.count;
}

/* No job hangs here. */
void workers_check_deadlines(struct workers *workers)
{
	(void)workers;
}

void workers_wait(struct workers *workers, int64_t most_ns)
{
	(void)most_ns;
	while (workers_busy(workers))
		loop_step_job(0);
}

bool workers_free(struct workers *workers)
{
	workers_wait(workers, 0);
	VECTOR_FREE(&workers->jobs);
	return true;
}

bool loop_step_job(uint64_t choice)
{
	struct waiting_job *waiting;
	struct job *job;

	if (!pool.jobs.count)
		return false;
	choice %= pool.jobs.count;
	waiting = &pool.jobs.items[choice];
	job = waiting->job;
	now += MICROSECOND;
	if (!waiting->has_run) {
		waiting->has_run = true;
		job->run(job);
		return true;
	}
	memmove(waiting, waiting + 1,
		(--pool.jobs.count - choice) * sizeof(*waiting));
	job->done(job);
	pool.after_jobs(pool.context);
	return true;
}

void loop_skip(int64_t ns)
{
	now += ns;
}

void loop_run_for(int64_t ns)
{
	int64_t end = now + ns;

	for (;;) {
		loop_fire_events();
		workers_wait(&pool, 0);
		if (now >= end)
			return;
		now = MAX(now, MIN(next_due(), end));
	}
}

void loop_reset(void)
{
	now = 1000 * SECOND;
	TAILQ_INIT(&events);
	pool = (struct workers){ 0 };
}

void loop_assert_released(void)
{
	assert_true(TAILQ_EMPTY(&events));
	assert_int_equal(pool.jobs.count, 0);
}
