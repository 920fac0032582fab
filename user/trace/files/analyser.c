#include "trace/files/analyser.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "trace/files/sandbox.h"
#include "trace/kernel/shortage.h"
#include "trace/kernel/tracefs.h"

#define SERVED_FD 3
#define RESTART_AT_MOST_EVERY (1 * SECOND)
#define CLEAN_UP_FOR (120 * SECOND)
#define CLEAN_UP_EVERY (50 * MILLISECOND)

/* A request travels with two descriptors: the file, and a pipe for the
 * reply. */
struct envelope {
	struct analysis_request request;
	struct iovec content;
	struct msghdr message;
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(2 * sizeof(int))];
};

static void envelope_init(struct envelope *envelope)
{
	memset(envelope, 0, sizeof(*envelope));
	envelope->content =
		(struct iovec){ &envelope->request, sizeof(envelope->request) };
	envelope->message = (struct msghdr){
		.msg_iov = &envelope->content,
		.msg_iovlen = 1,
		.msg_control = envelope->control,
		.msg_controllen = sizeof(envelope->control),
	};
}

/* It ends when gctrace closes the socket, and not at the terminal's Ctrl-C. */
static void become_helper(int socket)
{
	int null = open("/dev/null", O_RDWR);
	sigset_t none;

	setsid();
	prctl(PR_SET_NAME, ANALYSER_NAME);
	for (int fd = 0; fd < SERVED_FD; fd++)
		dup2(null, fd);
	dup2(socket, SERVED_FD);
	close_range(SERVED_FD + 1, ~0U, 0);
	signal(SIGCHLD, SIG_IGN);
	signal(SIGALRM, SIG_DFL);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
}

/* The kernel may still be closing the perf events of a gctrace that it has
 * killed, and until then the trace events cannot be removed. */
static _Noreturn void clean_up_and_exit(uint64_t run_id)
{
	int64_t limit = clock_monotonic() + CLEAN_UP_FOR;

	while (run_id && tracefs_remove_unused(run_id) &&
	       clock_monotonic() < limit)
		sleep_for(CLEAN_UP_EVERY);
	_exit(0);
}

/* Closing `taken` tells the helper that the request has left the socket. */
static _Noreturn void serve_one(int taken)
{
	struct envelope envelope;
	const struct cmsghdr *header;
	int fds[2];

	envelope_init(&envelope);
	if (recvmsg(SERVED_FD, &envelope.message, 0) <= 0)
		_exit(1);
	close(taken);
	header = CMSG_FIRSTHDR(&envelope.message);
	if (!header || header->cmsg_len != CMSG_LEN(sizeof(fds)))
		_exit(1);
	memcpy(fds, CMSG_DATA(header), sizeof(fds));
	sandbox_analyse(fds[0], fds[1], &envelope.request);
}

/* The helper never receives a file itself. Closing one can hang with its file
 * system, and would then hold up everybody's analyses. */
static void fork_for_request(void)
{
	int taken[2] = { -1, -1 };
	pid_t child = pipe(taken) ? -1 : fork();
	int error = errno;
	char byte;

	if (child == 0)
		serve_one(taken[1]);
	close(taken[1]);
	/* Without a child the request is dropped, and its sender then finds the
	 * cause in the socket. */
	if (child < 0)
		send(SERVED_FD, &error, sizeof(error),
		     MSG_DONTWAIT | MSG_NOSIGNAL);
	if (read(child < 0 ? SERVED_FD : taken[0], &byte, 1) < 0)
		_exit(1);
	close(taken[0]);
}

static _Noreturn void serve(int socket, uint64_t run_id)
{
	char byte;

	become_helper(socket);
	if (run_id)
		tracefs_remove_unused(run_id);
	while (recv(SERVED_FD, &byte, 1, MSG_PEEK) > 0)
		fork_for_request();
	clean_up_and_exit(run_id);
}

int analyser_main(int argc, char **argv)
{
	serve(SERVED_FD, argc > 1 ? strtoull(argv[1], NULL, 16) : 0);
}

static void explain_start_failure(int error, struct problem *problem)
{
	if (!explain_shortage(error, problem))
		problem_set(problem,
			    "gctrace cannot start a process for analyses (%s); "
			    "raise ulimit -u, or TasksMax for a service",
			    strerror(error));
}

int analyser_start(struct analyser *analyser, uint64_t run_id,
		   struct problem *problem)
{
	int ends[2];

	*analyser = (struct analyser){
		.pid = -1, .socket = -1, .served = -1, .run_id = run_id
	};
	if (!socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends)) {
		analyser->socket = ends[0];
		analyser->served = ends[1];
		analyser->pid = fork();
	}
	if (analyser->pid == 0)
		serve(analyser->served, run_id);
	if (analyser->pid > 0)
		return 0;
	explain_start_failure(errno, problem);
	return -1;
}

/* By now a fork would pass the rings, and everybody's command lines, on to the
 * sandboxes. So this one runs the program afresh. Returns 0 or an errno. */
static int spawn_helper(struct analyser *analyser)
{
	posix_spawn_file_actions_t actions;
	char run_id[32];
	pid_t pid;
	int error;

	snprintf(run_id, sizeof(run_id), "%" PRIx64, analyser->run_id);
	posix_spawn_file_actions_init(&actions);
	error = posix_spawn_file_actions_adddup2(&actions, analyser->served,
						 SERVED_FD);
	if (!error)
		error = posix_spawn(&pid, "/proc/self/exe", &actions, NULL,
				    (char *[]){ ANALYSER_NAME, run_id, NULL },
				    environ);
	posix_spawn_file_actions_destroy(&actions);
	if (!error)
		analyser->pid = pid;
	return error;
}

bool analyser_restart_if_gone(struct analyser *analyser)
{
	/* Whoever waits for the command may have reaped it first. */
	if (analyser->pid > 0 && !waitpid(analyser->pid, NULL, WNOHANG))
		return false;
	if (analyser->pid > 0)
		log_line("the process that analyses files, pid %d, was killed; "
			 "starting another",
			 analyser->pid);
	analyser->pid = -1;
	if (clock_monotonic() < analyser->next_restart)
		return false;
	analyser->next_restart = clock_monotonic() + RESTART_AT_MOST_EVERY;
	analyser->restart_error = spawn_helper(analyser);
	return analyser->pid > 0;
}

void analyser_stop(struct analyser *analyser)
{
	if (analyser->socket >= 0) {
		close(analyser->served);
		close(analyser->socket);
	}
	if (analyser->pid > 0)
		waitpid(analyser->pid, NULL, 0);
}

static int send_request(const struct analyser *analyser, const int fds[2],
			const struct analysis_request *request)
{
	struct envelope envelope;
	struct cmsghdr *header;

	envelope_init(&envelope);
	envelope.request = *request;
	header = (struct cmsghdr *)envelope.control;
	header->cmsg_level = SOL_SOCKET;
	header->cmsg_type = SCM_RIGHTS;
	header->cmsg_len = CMSG_LEN(2 * sizeof(int));
	memcpy(CMSG_DATA(header), fds, 2 * sizeof(int));
	return sendmsg(analyser->socket, &envelope.message, MSG_NOSIGNAL) < 0 ?
		       -1 :
		       0;
}

/* The reply is written at once, and a pipe keeps up to 4 KiB together. */
static bool receive_reply(int fd, struct analysis *analysis)
{
	_Static_assert(sizeof(*analysis) <= 4096, "the reply must be atomic");
	struct pollfd reply = { fd, POLLIN, 0 };

	return poll(&reply, 1, (SANDBOX_SECONDS + 1) * 1000) > 0 &&
	       read(fd, analysis, sizeof(*analysis)) == sizeof(*analysis);
}

/* The errno that kept the helper from taking up a request, or 0. */
static int why_not_taken(const struct analyser *analyser)
{
	int error;

	return recv(analyser->socket, &error, sizeof(error), MSG_DONTWAIT) ==
			       sizeof(error) ?
		       error :
		       analyser->restart_error;
}

/* Returns 0, ENODATA if the analysis gave no reply, or why it did not start. */
static int exchange(const struct analyser *analyser, int file_fd,
		    const struct analysis_request *request,
		    struct analysis *analysis)
{
	int reply[2], error = analyser->restart_error;

	if (error)
		return error;
	if (pipe2(reply, O_CLOEXEC))
		return errno;
	if (send_request(analyser, (int[]){ file_fd, reply[1] }, request))
		error = errno;
	close(reply[1]);
	if (!error && !receive_reply(reply[0], analysis))
		error = why_not_taken(analyser) ?: ENODATA;
	close(reply[0]);
	return error;
}

void analyser_ask(const struct analyser *analyser, int file_fd,
		  uint64_t file_size, const struct analysis_request *request,
		  struct analysis *analysis)
{
	int64_t limit = clock_monotonic() + SANDBOX_SECONDS * SECOND;
	int error = exchange(analyser, file_fd, request, analysis);

	if (!error && analysis_is_well_formed(analysis, file_size))
		return;
	memset(analysis, 0, sizeof(*analysis));
	analysis->verdict = VERDICT_FAILED;
	if (error && error != ENODATA)
		explain_start_failure(error, &analysis->reason);
	else if (clock_monotonic() >= limit)
		problem_set(&analysis->reason,
			    "its analysis took over %d s; check that its file "
			    "system answers, and that gctrace gets a CPU",
			    SANDBOX_SECONDS);
	else
		problem_set(&analysis->reason,
			    "its analysis crashed or was killed; check that "
			    "the file is whole, and gctrace's memory limit");
}
