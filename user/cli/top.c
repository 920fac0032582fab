/* gctrace top: a tracing run with a full-screen view. */
#include <errno.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/signals.h"
#include "cli/commands.h"
#include "cli/run.h"
#include "output/top/screen.h"
#include "output/top/view.h"

/* Keys are answered at once. Other news waits for the next of these. */
#define FRAME_EVERY (100 * MILLISECOND)
/* Endless input must not keep the loop from the tracer. */
#define KEYS_FOR_AT_MOST (20 * MILLISECOND)

struct top {
	struct run run;
	struct history history;
	struct notices notices;
	struct view view;
	struct event *keys;
	struct event *signals;
	struct event *frames;
	bool stop_is_due;
};

static struct top *top_of(struct run *run)
{
	return CONTAINER_OF(run, struct top, run);
}

static void hide(struct top *top)
{
	event_del(top->keys);
	screen_leave();
}

/* Returns when the shell lets the job go on. */
static void stop_as_a_job(void)
{
	sigset_t stop;

	sigemptyset(&stop);
	sigaddset(&stop, SIGTSTP);
	signal(SIGTSTP, SIG_DFL);
	raise(SIGTSTP);
	pthread_sigmask(SIG_UNBLOCK, &stop, NULL);
	pthread_sigmask(SIG_BLOCK, &stop, NULL);
	signal(SIGTSTP, SIG_IGN);
}

static void take_keys(struct top *top)
{
	int64_t deadline = clock_monotonic() + KEYS_FOR_AT_MOST;
	int key;

	while (clock_monotonic() < deadline && screen_read_key(&key))
		if (!view_press(&top->view, key))
			event_base_loopbreak(top->run.base);
}

static void attend(evutil_socket_t fd, short what, void *argument)
{
	struct top *top = argument;
	/* While the terminal lags, frames are skipped and not queued. */
	bool caught_up = stream_idle(top->run.outputs.screen);

	(void)fd;
	(void)what;
	if (screen_has_gone()) {
		event_base_loopbreak(top->run.base);
		return;
	}
	if (top->stop_is_due) {
		top->stop_is_due = !caught_up;
		if (caught_up)
			stop_as_a_job();
		return;
	}
	if (!screen_is_in_foreground()) {
		hide(top);
		return;
	}
	if (screen_enter()) {
		event_add(top->keys, NULL);
		top->view.is_stale = true;
	}
	take_keys(top);
	if (caught_up && view_has_news(&top->view)) {
		screen_begin_frame();
		view_draw(&top->view);
		screen_end_frame();
	}
}

static void on_signal(evutil_socket_t fd, short what, void *argument)
{
	struct top *top = argument;
	struct signalfd_siginfo signal;

	if (read(fd, &signal, sizeof(signal)) != sizeof(signal))
		return;
	/* After SIGSTOP, a shell may have changed the terminal in any way. */
	if (signal.ssi_signo != SIGWINCH)
		hide(top);
	if (signal.ssi_signo == SIGTSTP)
		top->stop_is_due = true;
	screen_repaint();
	top->view.is_stale = true;
	attend(fd, what, top);
}

static int take_signals(struct top *top, struct problem *problem)
{
	static const int signals[] = { SIGWINCH, SIGTSTP, SIGCONT, 0 };

	top->signals = signal_event_new(top->run.base, signals, on_signal, top,
					problem);
	/* Curses installs no handler for an ignored signal. Since it is also
	 * blocked, it still reaches the descriptor. */
	signal(SIGTSTP, SIG_IGN);
	/* In the background the view hides, and tracing goes on. */
	signal(SIGTTIN, SIG_IGN);
	signal(SIGTTOU, SIG_IGN);
	return top->signals ? 0 : -1;
}

static int open_view(struct run *run, struct problem *problem)
{
	struct top *top = top_of(run);

	if (!messages_share_the_terminal())
		notices_echo_to(&top->notices, run->outputs.errors);
	VECTOR_PUSH(&run->outputs.sinks, history_sink_new(&top->history));
	if (take_signals(top, problem) ||
	    screen_open(run->outputs.screen, problem))
		return -1;
	top->keys = event_new(run->base, STDIN_FILENO, EV_READ | EV_PERSIST,
			      attend, top);
	top->frames = event_new(run->base, -1, EV_PERSIST, attend, top);
	return 0;
}

static void begin_view(struct run *run)
{
	struct top *top = top_of(run);
	struct timeval period = timeval_of(FRAME_EVERY);

	event_add(top->signals, NULL);
	event_add(top->frames, &period);
	event_active(top->frames, EV_TIMEOUT, 0);
}

static void close_view(struct run *run)
{
	struct top *top = top_of(run);

	if (top->frames) {
		screen_close();
		event_free(top->frames);
		event_free(top->keys);
	}
	signal_event_free(top->signals);
	if (run->outputs.errors)
		outputs_begin(&run->outputs);
	else
		log_set_writer(NULL, NULL);
	notices_release(&top->notices, run->outputs.errors);
}

int command_top(int argc, char **argv)
{
	static const struct display display = { open_view, begin_view,
						close_view };
	static struct top top = { .run.display = &display };
	struct problem problem;
	int status;

	options_parse_top(&top.run.options, argc, argv);
	if (screen_check(&problem)) {
		log_line("%s", problem.text);
		options_free(&top.run.options);
		return 1;
	}
	notices_capture(&top.notices);
	view_init(&top.view, &top.history, &top.notices);
	status = run_to_its_end(&top.run);
	view_free(&top.view);
	history_free(&top.history);
	return status;
}
