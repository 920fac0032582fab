#include "trace/workers.h"

#include <poll.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/thread.h"

#define RUNNING_PER_USER 4
#define HUNG_PER_USER 16
#define DETACHING_AT_ONCE 32
#define IDLE_LIFETIME (2 * SECOND)

TAILQ_HEAD(job_list, job);

struct lane {
	TAILQ_ENTRY(lane) link;
	uint32_t owner;
	struct job_list waiting;
	int running; /* Not counting those that hang. */
	int hung;
};

struct workers {
	struct event *completion;
	int completion_fd;
	TAILQ_HEAD(, lane) lanes;
	struct job_list running;
	int busy;
	void (*after_jobs)(void *context);
	void *context;

	pthread_mutex_t lock; /* For the rest. */
	pthread_cond_t changed;
	struct job_list ready;
	struct job_list finished;
	int unfinished; /* Jobs that have been made ready. */
	int threads;
	bool told_of_no_thread;
	bool closing;
};

/* With the lock held. NULL when the thread should end. */
static struct job *take_job(struct workers *workers)
{
	struct timespec limit;
	struct job *job;

	/* In a time namespace, clock_monotonic() is not the clock of waits. */
	clock_gettime(CLOCK_MONOTONIC, &limit);
	limit.tv_sec += IDLE_LIFETIME / SECOND;
	while (TAILQ_EMPTY(&workers->ready) && !workers->closing) {
		/* The last one stays, in case no other can be started. */
		if (workers->threads == 1)
			pthread_cond_wait(&workers->changed, &workers->lock);
		else if (pthread_cond_clockwait(&workers->changed,
						&workers->lock, CLOCK_MONOTONIC,
						&limit) &&
			 workers->threads > 1)
			break;
	}
	job = TAILQ_FIRST(&workers->ready);
	if (job)
		TAILQ_REMOVE(&workers->ready, job, queue_link);
	return job;
}

static void *work(void *argument)
{
	struct workers *workers = argument;
	struct job *job;

	thread_prefer_short_slices();
	pthread_mutex_lock(&workers->lock);
	while ((job = take_job(workers))) {
		pthread_mutex_unlock(&workers->lock);
		job->run(job);
		pthread_mutex_lock(&workers->lock);
		TAILQ_INSERT_TAIL(&workers->finished, job, queue_link);
		workers->unfinished--;
		eventfd_write(workers->completion_fd, 1);
	}
	workers->threads--;
	pthread_cond_broadcast(&workers->changed);
	pthread_mutex_unlock(&workers->lock);
	return NULL;
}

/* With the lock held. If it fails, the job waits for another thread. */
static void add_thread(struct workers *workers)
{
	pthread_t thread;
	int error = thread_start(&thread, work, workers);

	if (!error) {
		pthread_detach(thread);
		workers->threads++;
	} else if (!workers->told_of_no_thread) {
		workers->told_of_no_thread = true;
		log_line("cannot start a thread (%s), so processes may wait "
			 "for their probes; raise ulimit -u, or TasksMax for a "
			 "service",
			 strerror(error));
	}
}

static void start_job(struct workers *workers, struct job *job)
{
	job->started = clock_monotonic();
	job->overdue = false;
	job->lane->running++;
	workers->busy++;
	TAILQ_INSERT_TAIL(&workers->running, job, running_link);

	pthread_mutex_lock(&workers->lock);
	TAILQ_INSERT_TAIL(&workers->ready, job, queue_link);
	if (++workers->unfinished > workers->threads)
		add_thread(workers);
	pthread_cond_signal(&workers->changed);
	pthread_mutex_unlock(&workers->lock);
}

static void advance(struct workers *workers, struct lane *lane)
{
	int most = lane->owner == OWNER_TRACER ? DETACHING_AT_ONCE :
						 RUNNING_PER_USER;
	struct job *job;

	while (lane->running < most && lane->hung < HUNG_PER_USER &&
	       (job = TAILQ_FIRST(&lane->waiting))) {
		TAILQ_REMOVE(&lane->waiting, job, queue_link);
		start_job(workers, job);
	}
	if (!lane->running && !lane->hung) {
		TAILQ_REMOVE(&workers->lanes, lane, link);
		free(lane);
	}
}

void workers_submit(struct workers *workers, struct job *job)
{
	struct lane *lane;

	TAILQ_FOREACH(lane, &workers->lanes, link)
		if (lane->owner == job->owner)
			break;
	if (!lane) {
		lane = xcalloc(1, sizeof(*lane));
		lane->owner = job->owner;
		TAILQ_INIT(&lane->waiting);
		TAILQ_INSERT_TAIL(&workers->lanes, lane, link);
	}
	job->lane = lane;
	TAILQ_INSERT_TAIL(&lane->waiting, job, queue_link);
	advance(workers, lane);
}

static void complete(struct workers *workers, struct job *job)
{
	TAILQ_REMOVE(&workers->running, job, running_link);
	if (job->overdue) {
		job->lane->hung--;
	} else {
		job->lane->running--;
		workers->busy--;
	}
	advance(workers, job->lane);
	if (job->done)
		job->done(job);
}

static void on_completion(evutil_socket_t fd, short what, void *argument)
{
	struct workers *workers = argument;
	struct job_list finished = TAILQ_HEAD_INITIALIZER(finished);
	eventfd_t count;

	(void)what;
	eventfd_read(fd, &count);
	pthread_mutex_lock(&workers->lock);
	TAILQ_CONCAT(&finished, &workers->finished, queue_link);
	pthread_mutex_unlock(&workers->lock);
	LIST_FOREACH_SAFELY(job, &finished, queue_link)
		complete(workers, job);
	workers->after_jobs(workers->context);
}

void workers_check_deadlines(struct workers *workers)
{
	int64_t now = clock_monotonic();
	bool any_late = false;
	struct job *job;

	/* gctrace itself may have been stopped while a job finished. */
	if (workers->busy)
		on_completion(workers->completion_fd, 0, workers);
	TAILQ_FOREACH(job, &workers->running, running_link) {
		if (job->overdue || now - job->started < JOB_DEADLINE)
			continue;
		job->overdue = true;
		job->lane->running--;
		workers->busy--;
		if (++job->lane->hung == HUNG_PER_USER &&
		    job->owner != OWNER_TRACER)
			log_line("%d reads of the files of user %u hang; that "
				 "user's new processes wait until one returns",
				 HUNG_PER_USER, job->owner);
		advance(workers, job->lane);
		if (job->late)
			job->late(job);
		any_late = true;
	}
	if (any_late)
		workers->after_jobs(workers->context);
}

bool workers_busy(const struct workers *workers)
{
	return workers->busy;
}

void workers_wait(struct workers *workers, int64_t most_ns)
{
	struct pollfd completion = { workers->completion_fd, POLLIN, 0 };
	int64_t limit = clock_monotonic() + most_ns;

	while (workers->busy && clock_monotonic() < limit) {
		poll(&completion, 1, 100);
		workers_check_deadlines(workers);
	}
}

static bool is_removing_probes(const struct workers *workers)
{
	const struct lane *lane;

	TAILQ_FOREACH(lane, &workers->lanes, link)
		if (lane->owner == OWNER_TRACER)
			return lane->running;
	return false;
}

struct workers *workers_new(struct event_base *base,
			    void (*after_jobs)(void *context), void *context)
{
	struct workers *workers = xcalloc(1, sizeof(*workers));

	workers->after_jobs = after_jobs;
	workers->context = context;
	TAILQ_INIT(&workers->lanes);
	TAILQ_INIT(&workers->running);
	TAILQ_INIT(&workers->ready);
	TAILQ_INIT(&workers->finished);
	pthread_mutex_init(&workers->lock, NULL);
	pthread_cond_init(&workers->changed, NULL);
	workers->completion_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	workers->completion =
		event_new(base, workers->completion_fd, EV_READ | EV_PERSIST,
			  on_completion, workers);
	event_add(workers->completion, NULL);
	return workers;
}

bool workers_free(struct workers *workers)
{
	while (is_removing_probes(workers))
		workers_wait(workers, SECOND);
	workers_wait(workers, 2 * SECOND);
	event_free(workers->completion);
	if (!TAILQ_EMPTY(&workers->running))
		return false;
	pthread_mutex_lock(&workers->lock);
	workers->closing = true;
	pthread_cond_broadcast(&workers->changed);
	while (workers->threads)
		pthread_cond_wait(&workers->changed, &workers->lock);
	pthread_mutex_unlock(&workers->lock);
	close(workers->completion_fd);
	free(workers);
	return true;
}
