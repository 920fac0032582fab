#include "base/thread.h"

#include <signal.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/units.h"

#define STACK_BYTES ((size_t)512 * KIB)
#define SHORTEST_SLICE_NS (100 * MICROSECOND)

int thread_start(pthread_t *thread, void *(*run)(void *), void *argument)
{
	pthread_attr_t attributes;
	sigset_t all;
	int error;

	sigfillset(&all);
	/* A blocked fault would kill without running its handler. */
	sigdelset(&all, SIGSEGV);
	sigdelset(&all, SIGBUS);
	sigdelset(&all, SIGILL);
	sigdelset(&all, SIGFPE);
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_BYTES);
	error = pthread_attr_setsigmask_np(&attributes, &all);
	if (!error)
		error = pthread_create(thread, &attributes, run, argument);
	pthread_attr_destroy(&attributes);
	return error;
}

/* The kernel's header for its sched_attr clashes with libc's. */
struct scheduling {
	uint32_t size;
	uint32_t policy;
	uint64_t flags;
	int32_t nice;
	uint32_t priority;
	uint64_t runtime;
	uint64_t deadline;
	uint64_t period;
};

void thread_prefer_short_slices(void)
{
	struct scheduling now = { 0 };

	if (syscall(SYS_sched_getattr, 0, &now, sizeof(now), 0) ||
	    now.policy != SCHED_OTHER)
		return;
	now.runtime = SHORTEST_SLICE_NS;
	syscall(SYS_sched_setattr, 0, &now, 0);
}
