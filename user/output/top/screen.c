#include "output/top/screen.h"

#include <curses.h>
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <term.h>
#include <termios.h>
#include <unistd.h>

/* term.h makes a macro of every capability's name. */
#undef columns

#include "output/text/terminal.h"
#include "output/top/canvas.h"

#define INSTEAD "or use gctrace without top, which prints a table"
#define ESCAPE_KEY_AFTER_MS 25
#define LAST_WORDS_WITHIN_MS 1000
#define LARGEST_SIDE 1000

static struct {
	struct stream *stream;
	FILE *drawn; /* What curses takes for the terminal. */
	SCREEN *curses;
	WINDOW *keyboard; /* A pad, since reading from a window redraws it. */
	struct termios usual;
	struct text farewell; /* Undoes what curses does to a terminal. */
	volatile sig_atomic_t is_taken;
} screen;

int screen_check(struct problem *problem)
{
	const char *kind = getenv("TERM");
	bool can_draw;
	int error;

	if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
		return FAIL(problem,
			    "top needs a terminal for its input and output; "
			    "give it one (ssh -t), " INSTEAD);
	if (setupterm(NULL, STDOUT_FILENO, &error) != OK)
		return FAIL(problem,
			    "top does not know the terminal TERM='%.64s'; try "
			    "TERM=xterm, " INSTEAD,
			    kind ? kind : "");
	can_draw = cursor_address != NULL;
	del_curterm(cur_term);
	return can_draw ? 0 :
			  FAIL(problem,
			       "top cannot move the cursor on TERM='%.64s'; "
			       "try TERM=xterm, " INSTEAD,
			       kind);
}

static void take_drawn(struct text *text)
{
	int fd = fileno(screen.drawn);
	off_t end = lseek(fd, 0, SEEK_CUR);
	char bytes[4096];
	ssize_t length;

	for (off_t at = 0; at < end; at += length) {
		length = pread(fd, bytes,
			       MIN(sizeof(bytes), (size_t)(end - at)), at);
		if (length <= 0)
			break;
		text_add_bytes(text, bytes, (size_t)length);
	}
	lseek(fd, 0, SEEK_SET);
}

static void send_drawn(void)
{
	take_drawn(stream_text(screen.stream));
	stream_flush(screen.stream);
}

static void restore_modes(void)
{
	tcsetattr(STDIN_FILENO, TCSANOW, &screen.usual);
	/* Together these undo a Ctrl-S, which would hold the farewell back. */
	tcflow(STDOUT_FILENO, TCOOFF);
	tcflow(STDOUT_FILENO, TCOON);
}

/* Safe in a signal handler. */
static void restore_at_once(void)
{
	struct pollfd writable = { STDOUT_FILENO, POLLOUT, 0 };

	if (!screen.is_taken)
		return;
	restore_modes();
	if (poll(&writable, 1, LAST_WORDS_WITHIN_MS) > 0 &&
	    write(STDOUT_FILENO, screen.farewell.data, screen.farewell.length))
		screen.is_taken = false;
}

static void on_fatal_signal(int number)
{
	restore_at_once();
	raise(number);
}

static void guard_against_sudden_ends(void)
{
	static const int fatal[] = { SIGSEGV, SIGBUS,  SIGILL,	  SIGFPE,
				     SIGABRT, SIGTRAP, SIGSYS,	  SIGQUIT,
				     SIGXCPU, SIGALRM, SIGVTALRM, SIGUSR1,
				     SIGUSR2, SIGPWR };
	static char spare_stack[64 * KIB];
	struct sigaction before,
		action = { .sa_handler = on_fatal_signal,
			   .sa_flags = SA_RESETHAND | SA_ONSTACK };

	sigaltstack(&(stack_t){ .ss_sp = spare_stack,
				.ss_size = sizeof(spare_stack) },
		    NULL);
	for (size_t i = 0; i < ARRAY_SIZE(fatal); i++)
		if (!sigaction(fatal[i], NULL, &before) &&
		    before.sa_handler != SIG_IGN)
			sigaction(fatal[i], &action, NULL);
	at_quick_exit(restore_at_once);
}

static void resume_curses(void)
{
	erase();
	refresh();
	keypad(screen.keyboard, true);
	curs_set(0);
}

/* A dry run, for the bytes that a signal handler cannot ask curses for. */
static void rehearse_farewell(void)
{
	resume_curses();
	take_drawn(&screen.farewell);
	text_clear(&screen.farewell);
	endwin();
	take_drawn(&screen.farewell);
}

int screen_open(struct stream *stream, struct problem *problem)
{
	int fd = memfd_create("screen", MFD_CLOEXEC);

	screen.stream = stream;
	screen.drawn = fd < 0 ? NULL : fdopen(fd, "w");
	use_env(false);
	if (screen.drawn)
		screen.curses = newterm(NULL, screen.drawn, stdin);
	if (!screen.curses)
		return FAIL(problem, "cannot set up the screen: %s; " INSTEAD,
			    strerror(errno));
	cbreak();
	noecho();
	typeahead(-1);
	set_escdelay(ESCAPE_KEY_AFTER_MS);
	screen.keyboard = newpad(1, 1);
	nodelay(screen.keyboard, true);
	canvas_init(terminal_measure(STDOUT_FILENO).colour);
	rehearse_farewell();
	guard_against_sudden_ends();
	return 0;
}

void screen_close(void)
{
	screen_leave();
	delscreen(screen.curses);
	fclose(screen.drawn);
	text_free(&screen.farewell);
}

bool screen_has_gone(void)
{
	return !isatty(STDIN_FILENO) || stream_error(screen.stream);
}

bool screen_is_in_foreground(void)
{
	pid_t group = tcgetpgrp(STDIN_FILENO);

	/* A terminal that does not control this process has no background. */
	return group < 0 || group == getpgrp();
}

bool screen_enter(void)
{
	struct termios modes;

	if (screen.is_taken || tcgetattr(STDIN_FILENO, &screen.usual))
		return false;
	modes = screen.usual;
	modes.c_lflag &= ~(tcflag_t)(ICANON | ECHO | ECHONL);
	/* Else Ctrl-C and Ctrl-Z could cut an escape sequence in two. */
	modes.c_lflag |= NOFLSH;
	modes.c_oflag &= ~(tcflag_t)ONLCR;
	modes.c_cc[VMIN] = modes.c_cc[VTIME] = 0;
	screen.is_taken = true;
	tcsetattr(STDIN_FILENO, TCSANOW, &modes);
	resume_curses();
	send_drawn();
	return true;
}

void screen_leave(void)
{
	if (!screen.is_taken)
		return;
	endwin();
	send_drawn();
	restore_modes();
	screen.is_taken = false;
}

bool screen_read_key(int *key)
{
	*key = wgetch(screen.keyboard);
	return *key != ERR;
}

void screen_begin_frame(void)
{
	struct terminal terminal = terminal_measure(STDOUT_FILENO);
	int height = MIN(terminal.rows, LARGEST_SIDE);
	int width = MIN(terminal.columns, LARGEST_SIDE);

	if (height != LINES || width != COLS) {
		resize_term(height, width);
		screen_repaint();
	}
	erase();
}

void screen_end_frame(void)
{
	refresh();
	send_drawn();
}

void screen_repaint(void)
{
	clearok(curscr, true);
}
