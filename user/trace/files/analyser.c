#include "trace/files/analyser.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "trace/files/sandbox.h"

#define SERVED_FD 3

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
	prctl(PR_SET_NAME, "gctrace-analyst");
	for (int fd = 0; fd < SERVED_FD; fd++)
		dup2(null, fd);
	dup2(socket, SERVED_FD);
	close_range(SERVED_FD + 1, ~0U, 0);
	signal(SIGCHLD, SIG_IGN);
	signal(SIGALRM, SIG_DFL);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
}

static _Noreturn void serve(int socket)
{
	become_helper(socket);
	for (;;) {
		struct envelope envelope;
		const struct cmsghdr *header;
		int fds[2];

		envelope_init(&envelope);
		if (recvmsg(SERVED_FD, &envelope.message, 0) <= 0)
			_exit(0);
		header = CMSG_FIRSTHDR(&envelope.message);
		if (!header || header->cmsg_len != CMSG_LEN(sizeof(fds)))
			continue;
		memcpy(fds, CMSG_DATA(header), sizeof(fds));
		if (fork() == 0)
			sandbox_analyse(fds[0], fds[1], &envelope.request);
		close(fds[0]);
		close(fds[1]);
	}
}

int analyst_start(struct analyst *analyst, struct problem *problem)
{
	int ends[2];

	*analyst = (struct analyst){ -1, -1 };
	if (!socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends)) {
		analyst->socket = ends[0];
		analyst->pid = fork();
		if (analyst->pid == 0)
			serve(ends[1]);
		close(ends[1]);
	}
	return analyst->pid < 0 ? FAIL(problem,
				       "cannot start a process: %s; raise the "
				       "limits on processes and open files",
				       strerror(errno)) :
				  0;
}

void analyst_stop(struct analyst *analyst)
{
	if (analyst->socket >= 0)
		close(analyst->socket);
	if (analyst->pid > 0)
		waitpid(analyst->pid, NULL, 0);
}

static int send_request(const struct analyst *analyst, const int fds[2],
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
	return sendmsg(analyst->socket, &envelope.message, MSG_NOSIGNAL) < 0 ?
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

void analyst_ask(const struct analyst *analyst, int file_fd, uint64_t file_size,
		 const struct analysis_request *request,
		 struct analysis *analysis)
{
	int reply[2], error = 0;
	bool answered = false;

	if (pipe2(reply, O_CLOEXEC)) {
		error = errno;
	} else {
		if (send_request(analyst, (int[]){ file_fd, reply[1] },
				 request))
			error = errno;
		close(reply[1]);
		answered = !error && receive_reply(reply[0], analysis);
		close(reply[0]);
	}
	if (answered && analysis_is_well_formed(analysis, file_size))
		return;
	memset(analysis, 0, sizeof(*analysis));
	analysis->verdict = VERDICT_FAILED;
	if (error)
		problem_set(
			&analysis->reason,
			"its analysis could not start (%s); restart gctrace",
			strerror(error));
	else
		problem_set(
			&analysis->reason,
			"its analysis crashed or took over %d s; check that "
			"the file is whole and its file system answers",
			SANDBOX_SECONDS);
}
