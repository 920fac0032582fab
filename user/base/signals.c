#include "base/signals.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/signalfd.h>
#include <unistd.h>

struct event *signal_event_new(struct event_base *base, const int *signals,
			       event_callback_fn callback, void *context,
			       struct problem *problem)
{
	sigset_t set;
	int fd;

	sigemptyset(&set);
	for (; *signals; signals++)
		sigaddset(&set, *signals);
	pthread_sigmask(SIG_BLOCK, &set, NULL);
	fd = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
	if (fd >= 0)
		return event_new(base, fd, EV_READ | EV_PERSIST, callback,
				 context);
	problem_set(problem, "cannot watch for signals: %s; raise ulimit -n",
		    strerror(errno));
	return NULL;
}

void signal_event_free(struct event *event)
{
	int fd;

	if (!event)
		return;
	fd = event_get_fd(event);
	event_free(event);
	close(fd);
}
