/* Makes a JVM fork at SIGUSR1, as a Python that embeds one does for a worker.
 * The worker uses some CPU, and never runs Java. */
#include <signal.h>
#include <unistd.h>

static void fork_a_worker(int number)
{
	(void)number;
	/* NOLINTBEGIN(bugprone-signal-handler): neither takes a lock. */
	if (!_Fork())
		for (;;)
			usleep(1000);
	/* NOLINTEND(bugprone-signal-handler) */
}

int Agent_OnLoad(void *vm, char *options, void *reserved)
{
	(void)vm;
	(void)options;
	(void)reserved;
	return signal(SIGUSR1, fork_a_worker) == SIG_ERR;
}
