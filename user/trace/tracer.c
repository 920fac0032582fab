#include "trace/tracer.h"

#include <errno.h>
#include <string.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/signals.h"
#include "base/thread.h"
#include "base/units.h"
#include "trace/kernel/mapwatch.h"
#include "trace/layers.h"
#include "trace/status.h"

#define DRAIN_EVERY (50 * MILLISECOND)
/* The end of an interval brings a scan too, but no more often than this. */
#define SCAN_AT_MOST_EVERY (200 * MILLISECOND)
#define SCAN_AT_LEAST_EVERY (1200 * MILLISECOND)
/* A fork that has not run another program by now probably never will. */
#define FORK_IS_NEWS_AFTER (100 * MILLISECOND)
#define HANDLERS_FINISH_WITHIN (2 * MILLISECOND)
/* At its own start, gctrace waits this long for runtimes that are starting. */
#define WAIT_FOR_STARTS (2 * SECOND)

struct tracer {
	const struct tracer_options *options;
	struct tracer_listener listener;
	struct event_base *base;
	struct layers layers;
	struct mapwatch *mapwatch;
	struct launch_setup launch_setup;
	struct launch *launch;
	struct status status;

	struct event *timer;
	struct event *signals;
	struct event *progress;
	int64_t scanned_at;
	struct probe_stats probe_stats; /* As last read. */
	bool live;
	bool reported_end;
	bool told_of_failed_scan;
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

static void catch_up(void *context)
{
	struct tracer *tracer = context;

	layers_catch_up(&tracer->layers);
	if (tracer->launch)
		event_active(tracer->progress, 0, 0);
}

static void drain(void *context)
{
	struct tracer *tracer = context;

	catch_up(tracer);
	instance_table_drain(tracer->layers.instances);
	if (tracer->listener.drained)
		tracer->listener.drained(tracer->listener.context);
}

static const struct target *running_target(struct tracer *tracer, uint32_t pid)
{
	layers_catch_up(&tracer->layers);
	return process_table_with_pid(tracer->layers.processes, pid);
}

static void on_stepped(void *context, uint32_t pid)
{
	struct tracer *tracer = context;
	const struct target *target = running_target(tracer, pid);

	if (target)
		instance_table_recheck(tracer->layers.instances, target);
}

static void on_mapped(void *context, uint32_t pid)
{
	const struct target *target = running_target(context, pid);

	if (target)
		target_look_at_mappings(target);
}

/* For a held process, the mapping may be its runtime's last step. */
static void on_held_after_mapping(void *context, uint32_t pid)
{
	on_mapped(context, pid);
	on_stepped(context, pid);
}

static enum readiness readiness_of(void *context, uint32_t pid)
{
	struct tracer *tracer = context;

	return layers_readiness(&tracer->layers, running_target(tracer, pid));
}

static void report_shortages(struct tracer *tracer)
{
	struct probe_stats now = kernel_probe_stats(tracer->layers.kernel);

	if (now.untracked_hits && !tracer->probe_stats.untracked_hits)
		log_line("some pauses are not counted: the limit of %d traced "
			 "processes is reached, or the kernel is out of "
			 "memory; narrow the run with -p or -r",
			 MAX_INSTANCES);
	if (now.lost_lifecycle && !tracer->probe_stats.lost_lifecycle)
		log_line("processes came and went faster than gctrace could "
			 "note them; their pauses are counted, but some lack a "
			 "command line");
	tracer->probe_stats = now;
}

static void scan(struct tracer *tracer)
{
	struct problem problem;

	tracer->scanned_at = clock_monotonic();
	if (process_table_scan(tracer->layers.processes, &problem) &&
	    !tracer->told_of_failed_scan) {
		tracer->told_of_failed_scan = true;
		log_line("%s", problem.text);
	}
	catch_up(tracer);
	file_table_tidy(tracer->layers.files);
	report_shortages(tracer);
	if (tracer->live && !tracer->status.left_out_told)
		status_tell_left_out(&tracer->status);
}

static void report_end_if_due(struct tracer *tracer)
{
	bool over = tracer->launch ? launch_status(tracer->launch) >= 0 :
				     !tracer->status.whole_host &&
					     !process_table_roots_running(
						     tracer->layers.processes);

	if (!over || !tracer->live || tracer->reported_end)
		return;
	tracer->reported_end = true;
	tracer->listener.ended(tracer->listener.context);
}

static void on_timer(evutil_socket_t fd, short what, void *argument)
{
	struct tracer *tracer = argument;

	(void)fd;
	(void)what;
	layers_keep_analyser(&tracer->layers);
	workers_check_deadlines(tracer->layers.workers);
	mapwatch_poll(tracer->mapwatch);
	if (clock_monotonic() - tracer->scanned_at >= SCAN_AT_LEAST_EVERY) {
		scan(tracer);
		instance_table_read_states(tracer->layers.instances);
	}
	process_table_tick(tracer->layers.processes);
	instance_table_announce_forks(tracer->layers.instances,
				      FORK_IS_NEWS_AFTER);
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
		if (signal.ssi_signo == SIGIO) {
			file_table_check_leases(tracer->layers.files);
			catch_up(tracer);
		} else if (tracer->launch) {
			on_progress(fd, what, tracer);
		}
	}
}

/* SIGIO tells of a broken lease. SIGPIPE and SIGXFSZ are better had as
 * errors. */
static int take_signals(struct tracer *tracer, struct problem *problem)
{
	static const int signals[] = { SIGIO, SIGCHLD, 0 };
	sigset_t blocked;

	sigemptyset(&blocked);
	sigaddset(&blocked, SIGPIPE);
	sigaddset(&blocked, SIGXFSZ);
	signal(SIGCHLD, SIG_DFL);
	sigprocmask(SIG_BLOCK, &blocked, &tracer->launch_setup.signal_mask);
	tracer->signals = signal_event_new(tracer->base, signals, on_signal,
					   tracer, problem);
	if (!tracer->signals)
		return -1;
	event_add(tracer->signals, NULL);
	return 0;
}

/* Probes take a descriptor for each process, or for each of its threads. */
static void allow_more_open_files(struct tracer *tracer)
{
	struct rlimit *usual = &tracer->launch_setup.open_files;

	if (!getrlimit(RLIMIT_NOFILE, usual))
		setrlimit(RLIMIT_NOFILE,
			  &(struct rlimit){ usual->rlim_max, usual->rlim_max });
}

static int set_up(struct tracer *tracer, struct problem *problem)
{
	struct timeval period = timeval_of(DRAIN_EVERY);

	allow_more_open_files(tracer);
	if (take_signals(tracer, problem) ||
	    layers_open(&tracer->layers,
			&(struct layers_setup){ tracer->base, tracer->options,
						tracer->status.whole_host,
						catch_up, drain, tracer },
			problem))
		return -1;
	tracer->status.processes = tracer->layers.processes;
	tracer->status.instances = tracer->layers.instances;
	if (!tracer->options->survey)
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
	struct process_table *processes = tracer->layers.processes;
	const pid_list *pids = &tracer->options->pids;
	int64_t patience;
	size_t known;

	VECTOR_FOREACH(pid, pids)
		if (process_table_add_root(processes, *pid, problem))
			return -1;
	/* A descendant can fork between being listed and being selected. */
	for (int round = 0;
	     round < 4 &&
	     (!round ||
	      (pids->count && known != process_table_running(processes)));
	     round++) {
		known = process_table_running(processes);
		if (process_table_scan(processes, problem))
			return -1;
	}
	tracer->scanned_at = clock_monotonic();
	patience = tracer->scanned_at + WAIT_FOR_STARTS;
	catch_up(tracer);
	while (!layers_have_settled(&tracer->layers,
				    clock_monotonic() < patience))
		event_base_loop(tracer->base, EVLOOP_ONCE);
	return pids->count ? status_check_roots(&tracer->status, problem) : 0;
}

struct tracer *tracer_new(struct event_base *base,
			  const struct tracer_options *options,
			  struct problem *problem)
{
	struct tracer *tracer = xcalloc(1, sizeof(*tracer));

	tracer->base = base;
	tracer->options = tracer->status.options = options;
	tracer->status.whole_host = !options->pids.count && !options->command;
	if (!set_up(tracer, problem) && !discover(tracer, problem))
		return tracer;
	tracer_free(tracer);
	return NULL;
}

static int fork_command(struct tracer *tracer, struct problem *problem)
{
	struct launch_setup *setup = &tracer->launch_setup;

	setup->command = tracer->options->command;
	setup->sudo_user = tracer->options->run_as;
	setup->mapped = on_held_after_mapping;
	setup->stepped = on_stepped;
	setup->readiness = readiness_of;
	setup->context = tracer;
	tracer->launch = launch_new(setup, problem);
	return tracer->launch ?
		       process_table_add_root(tracer->layers.processes,
					      launch_pid(tracer->launch),
					      problem) :
		       -1;
}

int tracer_start(struct tracer *tracer, const struct tracer_listener *listener,
		 struct problem *problem)
{
	if (tracer->options->command && fork_command(tracer, problem))
		return -1;
	/* A new program collects within a time slice of its exec. */
	thread_prefer_short_slices();
	catch_up(tracer);
	tracer->listener = *listener;
	tracer->live = true;
	process_table_go_live(tracer->layers.processes, tracer->launch);
	kernel_set_running(tracer->layers.kernel, true);
	instance_table_go_live(tracer->layers.instances, listener->event,
			       listener->context);
	/* This comes after, since scripts start their load when they read it.
	 */
	status_announce(&tracer->status);
	status_tell_left_out(&tracer->status);
	if (tracer->launch)
		launch_go(tracer->launch);
	return 0;
}

void tracer_sync(struct tracer *tracer)
{
	if (clock_monotonic() - tracer->scanned_at >= SCAN_AT_MOST_EVERY)
		scan(tracer);
	instance_table_read_states(tracer->layers.instances);
	drain(tracer);
}

static void end_all(struct tracer *tracer, int64_t when)
{
	if (tracer->timer)
		event_del(tracer->timer);
	layers_end(&tracer->layers, when);
}

void tracer_stop(struct tracer *tracer)
{
	int64_t stopped_at;

	catch_up(tracer);
	instance_table_take_last_counts(tracer->layers.instances);
	kernel_set_running(tracer->layers.kernel, false);
	stopped_at = clock_monotonic();
	if (tracer->launch)
		launch_stop_following(tracer->launch);
	sleep_for(HANDLERS_FINISH_WITHIN);
	tracer->scanned_at = 0;
	instance_table_announce_forks(tracer->layers.instances, 0);
	tracer_sync(tracer);
	instance_table_take_last_polls(tracer->layers.instances);
	status_tell_left_out(&tracer->status);
	end_all(tracer, stopped_at);
	tracer->listener.drained = NULL;
}

void tracer_free(struct tracer *tracer)
{
	end_all(tracer, clock_monotonic());
	/* A command that never began holds the analyser's socket open. */
	launch_cancel(tracer->launch);
	if (!layers_close(&tracer->layers))
		return;
	launch_free(tracer->launch);
	mapwatch_free(tracer->mapwatch);
	signal_event_free(tracer->signals);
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
	*in_bystanders = tracer->probe_stats.unselected_hits;
	return tracer->probe_stats.hits;
}

void tracer_visit_statuses(const struct tracer *tracer, status_fn *visit,
			   void *context)
{
	status_visit(&tracer->status, visit, context);
}
