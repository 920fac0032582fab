#include "trace/tracer.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/units.h"
#include "trace/status.h"
#include "trace/processes/launch.h"
#include "trace/kernel/mapwatch.h"
#include "trace/kernel/rings.h"

#define DRAIN_EVERY (50 * MILLISECOND)
/* The ends of intervals take one too, unless they come faster than this. */
#define CENSUS_AT_MOST_EVERY (200 * MILLISECOND)
#define CENSUS_AT_LEAST_EVERY (1200 * MILLISECOND)
/* A fork that has not run another program by now probably never will. */
#define FORK_IS_NEWS_AFTER (100 * MILLISECOND)
/* A program this young is still loading, and ptrace interrupts nothing. */
#define CATCH_YOUNGER_THAN (20 * MILLISECOND)
#define HANDLERS_FINISH_WITHIN (2 * MILLISECOND)
#define LIFECYCLE_BYTES_AT_ONCE (4 * MIB)

struct tracer {
	struct targets targets;
	struct tracer_listener listener;
	struct event_base *base;
	struct analyst analyst;
	struct ring *pauses;
	struct ring *lifecycle;
	struct mapwatch *mapwatch;
	struct launch_setup launch_setup;
	struct launch *launch;
	struct event *timer;
	struct event *signals;
	struct event *progress;
	int64_t census_at;
	struct tallies tallies; /* As last read. */
	bool reported_end;
	char host[HOST_NAME_MAX + 1];
};

struct event_base *tracer_event_base(void)
{
	struct event_config *config = event_config_new();
	struct event_base *base;

	event_config_require_features(config, EV_FEATURE_ET);
	event_config_set_flag(config, EVENT_BASE_FLAG_IGNORE_ENV |
					      EVENT_BASE_FLAG_PRECISE_TIMER |
					      EVENT_BASE_FLAG_NO_CACHE_TIME);
	base = event_base_new_with_config(config);
	event_config_free(config);
	if (!base) {
		log_line("cannot make an event loop; raise ulimit -n");
		exit(1);
	}
	return base;
}

static void catch_up(struct targets *targets)
{
	struct tracer *tracer = CONTAINER_OF(targets, struct tracer, targets);

	ring_drain(tracer->lifecycle);
	if (tracer->launch)
		event_active(tracer->progress, 0, 0);
}

static void on_lifecycle_record(void *context, const void *bytes, size_t size)
{
	const struct lifecycle_record *record = bytes;
	struct tracer *tracer = context;

	(void)size;
	if (tracer->targets.stopping)
		return;
	if (tracer->launch && record->kind == LIFECYCLE_EXEC &&
	    clock_monotonic() - (int64_t)record->time < CATCH_YOUNGER_THAN)
		launch_catch(tracer->launch, record->process.pid);
	discovery_on_lifecycle(&tracer->targets, record);
}

static void on_lifecycle_wakeup(void *context)
{
	catch_up(&((struct tracer *)context)->targets);
}

static void on_pause_record(void *context, const void *record, size_t size)
{
	watch_on_record(&((struct tracer *)context)->targets, record, size);
}

static void drain(void *context)
{
	struct tracer *tracer = context;
	struct targets *targets = &tracer->targets;

	targets->reporter.wall_offset = clock_wall_offset(CLOCK_MONOTONIC);
	catch_up(targets);
	ring_drain(tracer->pauses);
	watch_close_ended(targets, false);
	if (tracer->listener.drained)
		tracer->listener.drained(tracer->listener.context);
}

static void on_mapped(void *context, uint32_t pid)
{
	struct targets *targets = &((struct tracer *)context)->targets;
	struct target *target;

	catch_up(targets);
	target = targets_with_pid(targets, pid);
	if (target)
		discovery_look_at(targets, target, true);
}

static void on_file_changed(void *context, struct file *file)
{
	struct tracer *tracer = context;

	watch_update_users_of(&tracer->targets, file);
	if (tracer->launch)
		event_active(tracer->progress, 0, 0);
}

static void report_shortages(struct tracer *tracer)
{
	struct tallies now = kernel_tallies(tracer->targets.kernel);

	if (now.untracked_hits && !tracer->tallies.untracked_hits)
		log_line("some pauses are not counted: the limit of %d traced "
			 "processes is reached, or the kernel is out of "
			 "memory; narrow the run with -p or -r",
			 MAX_IMAGES);
	if (now.lost_lifecycle && !tracer->tallies.lost_lifecycle)
		log_line("processes came and went faster than gctrace could "
			 "note them; their pauses are counted, but some lack a "
			 "command line");
	tracer->tallies = now;
}

static void take_census(struct tracer *tracer)
{
	struct problem problem;

	tracer->census_at = clock_monotonic();
	if (discovery_take_census(&tracer->targets, &problem))
		log_verbose("%s", problem.text);
	files_release_unused(tracer->targets.files);
	report_shortages(tracer);
	if (!tracer->targets.left_out.told)
		findings_tell_left_out(&tracer->targets);
}

static void report_end_if_due(struct tracer *tracer)
{
	const struct targets *targets = &tracer->targets;
	bool over = tracer->launch ?
			    launch_status(tracer->launch) >= 0 :
			    !targets->whole_host && !targets->roots_running;

	if (!over || !targets->live_since || tracer->reported_end)
		return;
	tracer->reported_end = true;
	tracer->listener.ended(tracer->listener.context);
}

static void on_timer(evutil_socket_t fd, short what, void *argument)
{
	struct tracer *tracer = argument;
	struct targets *targets = &tracer->targets;

	(void)fd;
	(void)what;
	workers_check_deadlines(targets->workers);
	mapwatch_poll(tracer->mapwatch);
	if (clock_monotonic() - tracer->census_at >= CENSUS_AT_LEAST_EVERY) {
		take_census(tracer);
		watch_read_images(targets);
	}
	discovery_look_again_where_due(targets);
	watch_announce_older_than(targets, FORK_IS_NEWS_AFTER);
	drain(tracer);
	report_end_if_due(tracer);
}

static void on_progress(evutil_socket_t fd, short what, void *argument)
{
	struct tracer *tracer = argument;

	(void)fd;
	(void)what;
	launch_advance(tracer->launch);
	report_end_if_due(tracer);
}

static void on_signal(evutil_socket_t fd, short what, void *argument)
{
	struct tracer *tracer = argument;
	struct signalfd_siginfo signal;

	while (read(fd, &signal, sizeof(signal)) == sizeof(signal)) {
		if (signal.ssi_signo == SIGIO)
			files_check_leases(tracer->targets.files);
		else if (tracer->launch)
			on_progress(fd, what, tracer);
	}
}

static enum readiness readiness_of(void *context, uint32_t pid)
{
	return discovery_readiness(&((struct tracer *)context)->targets, pid);
}

/* SIGIO tells of a broken lease. SIGPIPE and SIGXFSZ are better had as
 * errors. */
static int take_signals(struct tracer *tracer, struct problem *problem)
{
	sigset_t wanted, blocked;
	int fd;

	sigemptyset(&wanted);
	sigaddset(&wanted, SIGIO);
	sigaddset(&wanted, SIGCHLD);
	blocked = wanted;
	sigaddset(&blocked, SIGPIPE);
	sigaddset(&blocked, SIGXFSZ);
	signal(SIGCHLD, SIG_DFL);
	sigprocmask(SIG_BLOCK, &blocked, &tracer->launch_setup.signal_mask);
	fd = signalfd(-1, &wanted, SFD_CLOEXEC | SFD_NONBLOCK);
	if (fd < 0)
		return FAIL(problem,
			    "cannot watch for signals: %s; raise ulimit -n",
			    strerror(errno));
	tracer->signals = event_new(tracer->base, fd, EV_READ | EV_PERSIST,
				    on_signal, tracer);
	event_add(tracer->signals, NULL);
	return 0;
}

/* A probed file takes two descriptors, or one a probe on older kernels. */
static void allow_more_open_files(struct tracer *tracer)
{
	struct rlimit *usual = &tracer->launch_setup.open_files;

	if (!getrlimit(RLIMIT_NOFILE, usual))
		setrlimit(RLIMIT_NOFILE,
			  &(struct rlimit){ usual->rlim_max, usual->rlim_max });
}

static int open_rings(struct tracer *tracer, struct problem *problem)
{
	const struct kernel *kernel = tracer->targets.kernel;
	/* Enough to empty a full ring, were nothing added meanwhile. */
	size_t ringful = tracer->targets.options->ring_bytes;

	tracer->pauses = ring_new(
		tracer->base,
		&(struct ring_setup){ kernel->pauses_fd, ringful,
				      on_pause_record, drain, tracer });
	if (tracer->pauses)
		tracer->lifecycle = ring_new(
			tracer->base,
			&(struct ring_setup){ kernel->lifecycle_fd,
					      LIFECYCLE_BYTES_AT_ONCE,
					      on_lifecycle_record,
					      on_lifecycle_wakeup, tracer });
	return tracer->lifecycle ? 0 :
				   FAIL(problem,
					"cannot map the ring buffer: %s; try a "
					"smaller --ring-size",
					strerror(errno));
}

static int set_up(struct tracer *tracer, struct problem *problem)
{
	struct targets *targets = &tracer->targets;
	const struct tracer_options *options = targets->options;
	struct timeval period = timeval_of(DRAIN_EVERY);

	allow_more_open_files(tracer);
	if (analyst_start(&tracer->analyst, problem) ||
	    take_signals(tracer, problem))
		return -1;
	targets->analyst_pid = (uint32_t)tracer->analyst.pid;
	targets->kernel =
		kernel_open(&(struct kernel_settings){ options->ring_bytes,
						       targets->whole_host,
						       options->wanted.deep,
						       options->stacks },
			    problem);
	if (!targets->kernel || open_rings(tracer, problem))
		return -1;
	targets->workers = workers_new(tracer->base);
	targets->files = files_new(&(struct files_setup){
		targets->kernel, targets->workers, &tracer->analyst,
		options->wanted,
		targets->whole_host && options->wanted.runtimes == ALL_RUNTIMES,
		options->survey, on_file_changed, tracer });
	if (!options->survey)
		tracer->mapwatch =
			mapwatch_new(tracer->base, on_mapped, tracer);
	tracer->progress = evtimer_new(tracer->base, on_progress, tracer);
	tracer->timer =
		event_new(tracer->base, -1, EV_PERSIST, on_timer, tracer);
	event_add(tracer->timer, &period);
	return 0;
}

static int discover(struct tracer *tracer, struct problem *problem)
{
	struct targets *targets = &tracer->targets;
	const pid_list *pids = &targets->options->pids;
	size_t known;

	VECTOR_FOREACH(pid, pids)
		if (discovery_add_root(targets, *pid, problem))
			return -1;
	/* A descendant can fork between being listed and being selected. */
	for (int round = 0;
	     round < 4 &&
	     (!round || (pids->count && known != targets->by_pid.count));
	     round++) {
		known = targets->by_pid.count;
		if (discovery_take_census(targets, problem))
			return -1;
	}
	tracer->census_at = clock_monotonic();
	while (!discovery_has_settled(targets))
		event_base_loop(tracer->base, EVLOOP_ONCE);
	return pids->count ? findings_check_roots(targets, problem) : 0;
}

struct tracer *tracer_new(struct event_base *base,
			  const struct tracer_options *options,
			  struct problem *problem)
{
	struct tracer *tracer = xcalloc(1, sizeof(*tracer));
	struct targets *targets = &tracer->targets;

	tracer->base = base;
	gethostname(tracer->host, sizeof(tracer->host) - 1);
	targets_init(targets);
	targets->options = options;
	targets->whole_host = !options->pids.count && !options->command;
	targets->catch_up = catch_up;
	targets->reporter.host = tracer->host;
	if (!set_up(tracer, problem) && !discover(tracer, problem))
		return tracer;
	tracer_free(tracer);
	return NULL;
}

static int fork_command(struct tracer *tracer, struct problem *problem)
{
	struct launch_setup *setup = &tracer->launch_setup;

	setup->command = tracer->targets.options->command;
	setup->invoker = tracer->targets.options->run_as;
	setup->mapped = on_mapped;
	setup->readiness = readiness_of;
	setup->context = tracer;
	tracer->launch = launch_new(setup, problem);
	return tracer->launch ?
		       discovery_add_root(&tracer->targets,
					  launch_pid(tracer->launch), problem) :
		       -1;
}

int tracer_start(struct tracer *tracer, const struct tracer_listener *listener,
		 struct problem *problem)
{
	struct targets *targets = &tracer->targets;
	struct target *target;

	if (targets->options->command && fork_command(tracer, problem))
		return -1;
	tracer->listener = *listener;
	targets->reporter.deliver = listener->event;
	targets->reporter.context = listener->context;
	targets->reporter.wall_offset = clock_wall_offset(CLOCK_MONOTONIC);
	targets->live_since = clock_monotonic();
	targets->kernel->control->stopped = false;
	findings_announce(targets);
	findings_tell_left_out(targets);
	TAILQ_FOREACH(target, &targets->running, link)
		watch_update(targets, target);
	if (tracer->launch)
		launch_go(tracer->launch);
	return 0;
}

void tracer_sync(struct tracer *tracer)
{
	struct targets *targets = &tracer->targets;

	if (clock_monotonic() - tracer->census_at >= CENSUS_AT_MOST_EVERY)
		take_census(tracer);
	watch_read_images(targets);
	drain(tracer);
}

static void remove_probes(struct tracer *tracer)
{
	tracer->targets.stopping = true;
	if (tracer->timer)
		event_del(tracer->timer);
	if (tracer->targets.files)
		files_release_all(tracer->targets.files);
}

void tracer_stop(struct tracer *tracer)
{
	struct targets *targets = &tracer->targets;
	int64_t stopped_at;

	targets->kernel->control->stopped = true;
	stopped_at = clock_monotonic();
	if (tracer->launch)
		launch_stop_following(tracer->launch);
	sleep_for(HANDLERS_FINISH_WITHIN);
	tracer->census_at = 0;
	watch_announce_older_than(targets, 0);
	tracer_sync(tracer);
	targets->stopping = true;
	sampling_take_last(targets);
	findings_tell_left_out(targets);
	LIST_FOREACH_SAFELY(target, &targets->running, link)
		target_end(targets, target, stopped_at);
	ring_drain(tracer->pauses);
	watch_close_ended(targets, true);
	remove_probes(tracer);
	tracer->listener.drained = NULL;
}

void tracer_free(struct tracer *tracer)
{
	struct targets *targets = &tracer->targets;

	remove_probes(tracer);
	/* A worker that hangs may wake up, and needs what it was given. */
	if (targets->workers && !workers_free(targets->workers))
		return;
	targets_free(targets);
	files_free(targets->files);
	mapwatch_free(tracer->mapwatch);
	ring_free(tracer->pauses);
	ring_free(tracer->lifecycle);
	kernel_close(targets->kernel);
	launch_free(tracer->launch);
	analyst_stop(&tracer->analyst);
	if (tracer->signals) {
		close(event_get_fd(tracer->signals));
		event_free(tracer->signals);
	}
	if (tracer->timer) {
		event_free(tracer->timer);
		event_free(tracer->progress);
	}
	free(tracer);
}

void tracer_signal_command(struct tracer *tracer, int signal)
{
	if (tracer->launch && launch_status(tracer->launch) < 0)
		kill((pid_t)launch_pid(tracer->launch), signal);
}

int tracer_command_status(const struct tracer *tracer)
{
	return launch_status(tracer->launch);
}

uint64_t tracer_probe_hits(const struct tracer *tracer, uint64_t *in_bystanders)
{
	*in_bystanders = tracer->tallies.unselected_hits;
	return tracer->tallies.hits;
}

void tracer_findings(const struct tracer *tracer, finding_fn *visit,
		     void *context)
{
	findings_visit(&tracer->targets, visit, context);
}
