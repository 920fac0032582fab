/* Makes a JVM fork at SIGUSR1, as a Python that embeds one does for a worker.
 * The worker uses some CPU, and never runs Java. */
#include <signal.h>
#include <unistd.h>

static void fork_a_worker(int number)
{
	(void)number;
	if (!_Fork())
		for (;;)
			usleep(1000);
}

int Agent_OnLoad(void *vm, char *options, void *reserved)
{
	(void)vm;
	(void)options;
	(void)reserved;
	return signal(SIGUSR1, fork_a_worker) == SIG_ERR;
}
