#include "trace/kernel/inheritance.h"

#include <semaphore.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/thread.h"
#include "trace/kernel/multi_link.h"
#include "trace/kernel/procfs.h"
#include "trace/kernel/trace_event.h"

#define SHORTEST_GRACE_PERIOD (1 * MILLISECOND)
#define TRIALS 2

struct inheritance_test {
	pthread_t thread;
	bool has_thread;
	sem_t answered;
	const char *obstacle;
};

static long sleeps_so_far(void)
{
	struct rusage usage = { 0 };

	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_nvcsw;
}

/* Probes a file that nothing maps. Returns how long that took, or 0 if it did
 * not sleep. */
static int64_t wait_for_a_probe(int program, int file, int *link)
{
	struct fd_path path = path_of_fd(file);
	long sleeps = sleeps_so_far();
	int64_t began = clock_monotonic();

	*link = multi_link_create(
		program, (struct multi_link_sites){ .path = path.text,
						    .offsets = &(uint64_t){ 0 },
						    .count = 1 });
	return sleeps_so_far() > sleeps ? clock_monotonic() - began : 0;
}

/* A fork's exec removes its inherited probes. On Linux 6.12, for one, any
 * change of probes first waits for an RCU grace period, unless another change
 * has just been made. That would add 10 to 20 ms to each subprocess of a traced
 * service. A wait can have other causes, so it must happen again after a rest.
 */
static bool changes_wait(int links[TRIALS])
{
	int program = multi_link_empty_program();
	int file = memfd_create("gctrace-trial", MFD_CLOEXEC);
	int64_t waited = 0;

	if (program >= 0 && file >= 0 && !ftruncate(file, getpagesize()))
		for (int trial = 0; trial < TRIALS; trial++) {
			sleep_for(5 * MIN(waited, 50 * MILLISECOND));
			waited = wait_for_a_probe(program, file, &links[trial]);
			if (waited < SHORTEST_GRACE_PERIOD)
				break;
		}
	close(program);
	close(file);
	return waited >= SHORTEST_GRACE_PERIOD;
}

static void *run_test(void *argument)
{
	struct inheritance_test *test = argument;
	int links[TRIALS] = { -1, -1 };

	if (!trace_events_can_be_inherited())
		test->obstacle = "this kernel cannot pass probes to a fork";
	else if (changes_wait(links))
		test->obstacle = "on this kernel, inherited probes would delay "
				 "every subprocess";
	sem_post(&test->answered);
	for (int trial = 0; trial < TRIALS; trial++)
		close(links[trial]);
	return NULL;
}

struct inheritance_test *inheritance_test_start(void)
{
	struct inheritance_test *test = xcalloc(1, sizeof(*test));

	sem_init(&test->answered, 0, 0);
	test->has_thread = !thread_start(&test->thread, run_test, test);
	if (!test->has_thread)
		run_test(test);
	return test;
}

const char *inheritance_test_obstacle(struct inheritance_test *test)
{
	while (sem_wait(&test->answered))
		continue;
	sem_post(&test->answered);
	return test->obstacle;
}

void inheritance_test_free(struct inheritance_test *test)
{
	if (test && test->has_thread)
		pthread_join(test->thread, NULL);
	free(test);
}
