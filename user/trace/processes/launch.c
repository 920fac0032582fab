#include "trace/processes/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"

/* A wrapper is followed through its forks for this long. */
#define FOLLOW_FOR (10 * SECOND)
/* A program is let go after this many system calls without a mapping of code or
 * a fork. */
#define CALLS_AFTER_LAST_MAPPING 1000
/* A runtime that has not started after this many is let go too. PHP needs a
 * thousand. */
#define CALLS_TO_START 20000
#define STATUS_NOT_RUNNABLE 126
#define STATUS_NOT_FOUND 127
#define SYSCALL_STOP (SIGTRAP | 0x80)
#define OPTIONS                                                            \
	(PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEEXEC | PTRACE_O_TRACEFORK | \
	 PTRACE_O_TRACEVFORK)

struct tracee {
	pid_t pid;
	int calls_left; /* Until it is let go. */
	int calls_starting;
	bool caught; /* Its next stop stands for the exec that was missed. */
	bool mapping_code;
	bool held;
	enum readiness readiness; /* When it was last held. */
};

struct launch {
	struct launch_setup setup;
	pid_t pid;
	int gate;
	int status;
	int64_t follow_until;
	bool stopping;
	VECTOR(struct tracee) tracees;
};

static int status_for(const char *program, int error, struct problem *problem)
{
	problem_set(
		problem,
		"cannot run %s: %s; check its name, its permissions and PATH",
		program, strerror(error));
	return error == ENOENT ? STATUS_NOT_FOUND : STATUS_NOT_RUNNABLE;
}

static int error_running(const char *path)
{
	struct stat status;

	if (stat(path, &status))
		return errno;
	return S_ISREG(status.st_mode) && !access(path, X_OK) ? 0 : EACCES;
}

int launch_check(const char *program, struct problem *problem)
{
	const char *folders = getenv("PATH");
	int error = strchr(program, '/') ? error_running(program) : ENOENT;

	if (!folders)
		folders = "/bin:/usr/bin";
	while (error && folders && !strchr(program, '/')) {
		int length = (int)strcspn(folders, ":");
		char path[4096];

		snprintf(path, sizeof(path), "%.*s%s%s", length, folders,
			 length ? "/" : "", program);
		if (!error_running(path))
			error = 0;
		folders = folders[length] ? folders + length + 1 : NULL;
	}
	return error ? status_for(program, error, problem) : 0;
}

static _Noreturn void run_command(const struct launch_setup *setup, int gate)
{
	struct problem problem;
	int status;
	char go;

	/* Nothing comes if gctrace fails first. */
	if (read(gate, &go, 1) != 1)
		_exit(1);
	setrlimit(RLIMIT_NOFILE, &setup->open_files);
	sigprocmask(SIG_SETMASK, &setup->signal_mask, NULL);
	if (!setup->sudo_user || !sudo_user_become(setup->sudo_user))
		execvp(setup->command[0], setup->command);
	status = status_for(setup->command[0], errno, &problem);
	dprintf(STDERR_FILENO, "gctrace: %s\n", problem.text);
	_exit(status);
}

struct launch *launch_new(const struct launch_setup *setup,
			  struct problem *problem)
{
	struct launch *launch;
	int gate[2];
	pid_t pid = pipe2(gate, O_CLOEXEC) ? -1 : fork();

	if (pid < 0) {
		problem_set(problem,
			    "cannot start a process: %s; raise the limits on "
			    "processes and open files",
			    strerror(errno));
		return NULL;
	}
	if (pid == 0) {
		close(gate[1]);
		run_command(setup, gate[0]);
	}
	close(gate[0]);
	launch = xcalloc(1, sizeof(*launch));
	*launch = (struct launch){
		.setup = *setup, .pid = pid, .gate = gate[1], .status = -1
	};
	return launch;
}

static long trace_request(enum __ptrace_request request, pid_t pid, long data)
{
	return ptrace(request, pid, NULL, data);
}

void launch_go(struct launch *launch)
{
	launch->follow_until = clock_monotonic() + FOLLOW_FOR;
	if (trace_request(PTRACE_SEIZE, launch->pid, OPTIONS))
		log_line("cannot hold the command while its probes are placed "
			 "(ptrace: %s), so its first collections may be missed",
			 strerror(errno));
	if (write(launch->gate, "", 1) != 1)
		log_line("the command's process has gone");
	close(launch->gate);
	launch->gate = -1;
}

static struct tracee *tracee_of(struct launch *launch, pid_t pid)
{
	VECTOR_FOREACH(tracee, &launch->tracees)
		if (tracee->pid == pid)
			return tracee;
	VECTOR_PUSH(&launch->tracees,
		    ((struct tracee){ pid, CALLS_AFTER_LAST_MAPPING,
				      .readiness = READY_WITHOUT_RUNTIME }));
	return &launch->tracees.items[launch->tracees.count - 1];
}

static void forget(struct launch *launch, struct tracee *tracee)
{
	*tracee = launch->tracees.items[--launch->tracees.count];
}

static void let_go(struct launch *launch, struct tracee *tracee, int signal)
{
	trace_request(PTRACE_DETACH, tracee->pid, signal);
	forget(launch, tracee);
}

/* A tracee is stopped at each system call for as long as it is attached. Only
 * so can it be let go before it needs ptrace for itself. */
static void resume(struct launch *launch, struct tracee *tracee, int signal)
{
	tracee->held = false;
	if (launch->stopping || tracee->calls_left <= 0)
		let_go(launch, tracee, signal);
	else
		trace_request(PTRACE_SYSCALL, tracee->pid, signal);
}

static void hold(struct launch *launch, struct tracee *tracee)
{
	*tracee = (struct tracee){ tracee->pid, CALLS_AFTER_LAST_MAPPING,
				   .held = true,
				   .readiness = READY_WITHOUT_RUNTIME };
	launch->setup.mapped(launch->setup.context, (uint32_t)tracee->pid);
}

static uint64_t clone_flags(pid_t pid, const struct __ptrace_syscall_info *call)
{
	if (call->entry.nr == SYS_clone3)
		return (uint64_t)ptrace(PTRACE_PEEKDATA, pid,
					call->entry.args[0], NULL);
	return call->entry.nr == SYS_clone ? call->entry.args[0] : 0;
}

/* LeakSanitizer attaches to its own process as that exits, from a task that we
 * would not see, and fails if we are there. A thread could do so unseen too. */
static bool may_trace_itself(const struct tracee *tracee,
			     const struct __ptrace_syscall_info *call)
{
	uint64_t flags = clone_flags(tracee->pid, call);

	return flags & CLONE_UNTRACED ||
	       (flags & CLONE_THREAD &&
		tracee->readiness == READY_WITHOUT_RUNTIME) ||
	       (call->entry.nr == SYS_prctl &&
		call->entry.args[0] == PR_SET_PTRACER);
}

/* A debugger needs ptrace for itself, so it and its children are let go. */
static void on_call_entry(struct launch *launch, struct tracee *tracee,
			  const struct __ptrace_syscall_info *call)
{
	launch->stopping |= call->entry.nr == SYS_ptrace;
	if (may_trace_itself(tracee, call))
		tracee->calls_left = 0;
	tracee->mapping_code = call->entry.nr == SYS_mmap &&
			       call->entry.args[2] & PROT_EXEC &&
			       !(call->entry.args[3] & MAP_ANONYMOUS);
	resume(launch, tracee, 0);
}

static void on_system_call(struct launch *launch, struct tracee *tracee)
{
	struct __ptrace_syscall_info call = { 0 };

	ptrace(PTRACE_GET_SYSCALL_INFO, tracee->pid, sizeof(call), &call);
	if (call.op == PTRACE_SYSCALL_INFO_ENTRY) {
		on_call_entry(launch, tracee, &call);
	} else if (tracee->mapping_code) {
		hold(launch, tracee);
	} else if (tracee->readiness == RUNTIME_STARTING &&
		   tracee->calls_starting++ < CALLS_TO_START) {
		tracee->held = true;
		launch->setup.stepped(launch->setup.context,
				      (uint32_t)tracee->pid);
	} else {
		tracee->calls_left--;
		resume(launch, tracee, 0);
	}
}

/* A wrapper that still starts programs is worth following further. */
static void on_fork_event(struct launch *launch, struct tracee *tracee)
{
	if (tracee->readiness == READY_WITHOUT_RUNTIME &&
	    clock_monotonic() < launch->follow_until)
		tracee->calls_left = CALLS_AFTER_LAST_MAPPING;
	resume(launch, tracee, 0);
}

static void on_stop(struct launch *launch, struct tracee *tracee, int status)
{
	int signal = WSTOPSIG(status), event = status >> 16;

	if (event == PTRACE_EVENT_STOP && signal != SIGTRAP)
		let_go(launch, tracee, 0); /* Job control: it stays stopped. */
	else if (event == PTRACE_EVENT_EXEC ||
		 (event == PTRACE_EVENT_STOP && tracee->caught))
		hold(launch, tracee);
	else if (signal == SYSCALL_STOP)
		on_system_call(launch, tracee);
	else if (event == PTRACE_EVENT_FORK || event == PTRACE_EVENT_VFORK)
		on_fork_event(launch, tracee);
	else
		resume(launch, tracee, event ? 0 : signal);
}

static void release_ready(struct launch *launch)
{
	for (size_t i = launch->tracees.count; i-- > 0;) {
		struct tracee *tracee = &launch->tracees.items[i];
		enum readiness readiness = READY_WITH_RUNTIME;

		if (!tracee->held)
			continue;
		if (!launch->stopping)
			readiness = launch->setup.readiness(
				launch->setup.context, (uint32_t)tracee->pid);
		/* That may have caught a new tracee, and so moved them all. */
		tracee = &launch->tracees.items[i];
		tracee->readiness = readiness;
		if (readiness == READY_WITH_RUNTIME)
			let_go(launch, tracee, 0);
		else if (readiness != STILL_LOOKING)
			resume(launch, tracee, 0);
	}
}

void launch_advance(struct launch *launch)
{
	int status;
	pid_t pid;

	while ((pid = waitpid(-1, &status, WNOHANG | __WALL)) > 0) {
		if (WIFSTOPPED(status)) {
			on_stop(launch, tracee_of(launch, pid), status);
			continue;
		}
		forget(launch, tracee_of(launch, pid));
		if (pid == launch->pid)
			launch->status = WIFEXITED(status) ?
						 WEXITSTATUS(status) :
						 128 + WTERMSIG(status);
	}
	release_ready(launch);
}

/* Seizing fails for one that is followed already. */
void launch_catch(struct launch *launch, uint32_t pid)
{
	if (launch->stopping ||
	    trace_request(PTRACE_SEIZE, (pid_t)pid, OPTIONS))
		return;
	tracee_of(launch, (pid_t)pid)->caught = true;
	trace_request(PTRACE_INTERRUPT, (pid_t)pid, 0);
}

void launch_stop_following(struct launch *launch)
{
	launch->stopping = true;
	launch_advance(launch);
}

uint32_t launch_pid(const struct launch *launch)
{
	return (uint32_t)launch->pid;
}

int launch_status(const struct launch *launch)
{
	return launch->status;
}

void launch_cancel(struct launch *launch)
{
	if (!launch || launch->gate < 0)
		return;
	close(launch->gate);
	launch->gate = -1;
}

void launch_free(struct launch *launch)
{
	if (!launch)
		return;
	VECTOR_FREE(&launch->tracees);
	free(launch);
}
