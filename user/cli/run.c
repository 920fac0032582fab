#include "cli/run.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/signals.h"
#include "trace/processes/launch.h"

static void end_run(void *context)
{
	event_base_loopbreak(((struct run *)context)->base);
}

static void on_event(void *context, const struct gc_event *event)
{
	struct run *run = context;

	outputs_add(&run->outputs, event);
}

static void on_drained(void *context)
{
	struct run *run = context;

	outputs_flush(&run->outputs);
	if (outputs_are_gone(&run->outputs) && !run->exporter.server &&
	    !run->display)
		end_run(run);
}

static void on_duration(evutil_socket_t fd, short what, void *run)
{
	(void)fd;
	(void)what;
	end_run(run);
}

static void on_interval(evutil_socket_t fd, short what, void *argument)
{
	struct run *run = argument;

	(void)fd;
	(void)what;
	/* The end of the run closes this one, and leaves no sliver after it. */
	if (run->deadline &&
	    run->deadline - clock_monotonic() < run->options.interval_ns / 10)
		return;
	tracer_sync(run->tracer);
	outputs_end_interval(&run->outputs);
}

static bool terminal_has_gone(const struct run *run)
{
	for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++)
		if (run->had_terminal[fd] && !isatty(fd))
			return true;
	return false;
}

static void on_signal(evutil_socket_t fd, short what, void *argument)
{
	struct run *run = argument;
	struct signalfd_siginfo signal;

	(void)what;
	if (read(fd, &signal, sizeof(signal)) != sizeof(signal))
		return;
	if (signal.ssi_signo == SIGHUP && !run->display &&
	    !terminal_has_gone(run)) {
		outputs_reopen(&run->outputs);
		return;
	}
	/* What the terminal sends reaches the command by itself. */
	if (signal.ssi_code != SI_KERNEL)
		tracer_signal_command(run->tracer, (int)signal.ssi_signo);
	run->signalled = true;
	end_run(run);
}

static int take_signals(struct run *run, struct problem *problem)
{
	static const int signals[] = { SIGINT, SIGTERM, SIGHUP, 0 };

	run->signals =
		signal_event_new(run->base, signals, on_signal, run, problem);
	if (!run->signals)
		return -1;
	event_add(run->signals, NULL);
	for (int standard = STDOUT_FILENO; standard <= STDERR_FILENO;
	     standard++)
		run->had_terminal[standard] = isatty(standard);
	return 0;
}

static struct event *start_timer(struct run *run, int64_t ns,
				 event_callback_fn callback)
{
	struct event *timer =
		event_new(run->base, -1, EV_PERSIST, callback, run);
	struct timeval period = timeval_of(ns);

	if (ns)
		event_add(timer, &period);
	return timer;
}

static void report_cost(const struct run *run)
{
	const struct aggregate *all = &run->outputs.aggregate;
	uint64_t bystanders, hits = tracer_probe_hits(run->tracer, &bystanders);
	struct rusage usage;

	getrusage(RUSAGE_SELF, &usage);
	log_verbose(
		"cost: %" PRIu64 " probe hits (%" PRIu64
		" in other processes), %s of CPU, %.1f MiB at most, %" PRId64
		" of %" PRId64 " pauses lost",
		hits, bystanders,
		duration_label(clock_read(CLOCK_PROCESS_CPUTIME_ID)).text,
		(double)usage.ru_maxrss / KIB, all->lost, all->pauses);
}

static void close_display(struct run *run)
{
	if (run->display)
		run->display->close(run);
}

static void explain_empty_run(const struct run *run)
{
	const char *command = run->options.tracer.command[0];

	if (!run->signalled && tracer_command_status(run->tracer) < 0)
		log_line("the time was up before %s had started anything that "
			 "gctrace traces; give a longer -d",
			 command);
	else
		log_line("%s ran nothing that gctrace traces; `gctrace inspect "
			 "FILE` tells why a program is not traced",
			 command);
}

static void conclude(struct run *run)
{
	const struct aggregate *all = &run->outputs.aggregate;
	bool found_nothing;

	tracer_stop(run->tracer);
	close_display(run);
	found_nothing = !all->processes && run->options.tracer.command;
	outputs_end_run(&run->outputs, !found_nothing);
	if (found_nothing)
		explain_empty_run(run);
	if (all->lost)
		log_line("the ring buffer overflowed: %" PRId64
			 " pauses are in the totals, but not in the "
			 "percentiles; raise --ring-size",
			 all->lost);
}

static void trace(struct run *run)
{
	const struct options *options = &run->options;

	if (run->display)
		run->display->begin(run);
	else
		outputs_begin(&run->outputs);
	run->deadline = options->duration_ns ?
				clock_monotonic() + options->duration_ns :
				0;
	run->interval = start_timer(run, options->interval_ns, on_interval);
	run->duration = start_timer(run, options->duration_ns, on_duration);
	event_base_dispatch(run->base);
	event_free(run->interval);
	event_free(run->duration);
	conclude(run);
	exporter_close(&run->exporter);
	/* The command is not ours to end, and its status is the run's. */
	while (options->tracer.command &&
	       tracer_command_status(run->tracer) < 0)
		event_base_loop(run->base, EVLOOP_ONCE);
	report_cost(run);
}

static bool always(void)
{
	return true;
}

static bool asked_to_end(void)
{
	sigset_t pending;

	sigpending(&pending);
	return sigismember(&pending, SIGINT) || sigismember(&pending, SIGTERM);
}

static int open_outputs(struct run *run, struct problem *problem)
{
	if (outputs_open(&run->outputs, &run->options, problem))
		return -1;
	if (run->exporter.server)
		VECTOR_PUSH(&run->outputs.sinks,
			    exporter_sink_new(&run->exporter));
	return 0;
}

static int run_with_tracer(struct run *run)
{
	struct tracer_listener listener = { on_event, on_drained, end_run,
					    run };
	struct problem problem;
	int status = 0;

	if (open_outputs(run, &problem) || take_signals(run, &problem) ||
	    (run->display && run->display->open(run, &problem)) ||
	    tracer_start(run->tracer, &listener, &problem)) {
		close_display(run);
		log_line("%s", problem.text);
		status = 1;
	} else {
		trace(run);
		if (run->options.tracer.command)
			status = tracer_command_status(run->tracer);
	}
	signal_event_free(run->signals);
	exporter_close(&run->exporter);
	tracer_free(run->tracer);
	/* Whoever sends a signal will not wait for ever on a stalled output. */
	if (outputs_close(&run->outputs,
			  run->signalled ? always : asked_to_end) &&
	    !status)
		status = 1;
	return status;
}

static int run_with_options(struct run *run)
{
	char **command = run->options.tracer.command;
	struct problem problem;
	int status = command ? launch_check(command[0], &problem) : 0;

	if (!status)
		run->tracer =
			tracer_new(run->base, &run->options.tracer, &problem);
	/* This comes before the outputs, since opening those moves a file. */
	if (run->tracer &&
	    (!*run->options.endpoint.port ||
	     !exporter_open(&run->exporter, run->base, &run->options.endpoint,
			    run->tracer, &problem)))
		return run_with_tracer(run);
	if (run->tracer)
		tracer_free(run->tracer);
	close_display(run);
	log_line("%s", problem.text);
	return status ? status : 1;
}

int run_to_its_end(struct run *run)
{
	int status;

	outputs_await_readers(&run->options);
	run->base = tracer_event_base();
	status = run_with_options(run);
	event_base_free(run->base);
	options_free(&run->options);
	return status;
}
