#include "trace/kernel/ticks.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "trace/kernel/diagnose.h"
#include "trace/kernel/handlers.h"
#include "trace/kernel/objects.h"

struct ticks {
	struct handlers *handlers;
	pthread_mutex_t lock;
	struct bpf_link *links[MAX_RUNTIMES];
};

struct ticks *ticks_new(const struct kernel *kernel)
{
	struct ticks *ticks = xcalloc(1, sizeof(*ticks));

	ticks->handlers = handlers_new(kernel);
	pthread_mutex_init(&ticks->lock, NULL);
	return ticks;
}

void ticks_free(struct ticks *ticks)
{
	for (size_t runtime = 0; runtime < MAX_RUNTIMES; runtime++)
		bpf_link__destroy(ticks->links[runtime]);
	handlers_free(ticks->handlers);
	free(ticks);
}

/* The coarse clock advances once a tick. */
int64_t ticks_period_ns(void)
{
	struct timespec period;

	clock_getres(CLOCK_MONOTONIC_COARSE, &period);
	return period.tv_nsec;
}

void ticks_create_state(struct kernel *kernel, const struct instance_key *key,
			uint32_t slot)
{
	struct instance_state state = { .first_hit = clock_monotonic(),
					.plan = (uint16_t)slot };

	bpf_map_update_elem(
		bpf_object__find_map_fd_by_name(kernel->object, "instances"),
		key, &state, BPF_ANY);
}

int ticks_prepare(struct kernel *kernel, uint32_t runtime,
		  struct problem *problem)
{
	struct ticks *ticks = kernel->ticks;
	const struct bpf_program *program =
		handlers_get(ticks->handlers, runtime, FOR_TICKS, problem);
	int error;

	if (!program)
		return -1;
	pthread_mutex_lock(&ticks->lock);
	if (!ticks->links[runtime])
		ticks->links[runtime] = bpf_program__attach(program);
	error = ticks->links[runtime] ? 0 : errno;
	pthread_mutex_unlock(&ticks->lock);
	if (!error)
		return 0;
	explain_load_failure(error, problem);
	return -1;
}

/* If the PID has been reused, no state has the watch's key. */
int ticks_watch(struct kernel *kernel, const struct watch *watch,
		struct problem *problem)
{
	int pidfd, error;

	if (ticks_prepare(kernel, watch->key.runtime, problem))
		return -1;
	pidfd = (int)syscall(SYS_pidfd_open, watch->key.process.pid, 0);
	if (pidfd < 0)
		return FAIL(problem, "pidfd_open failed (%s)", strerror(errno));
	error = bpf_map_update_elem(handlers_watches_fd(kernel->ticks->handlers,
							watch->key.runtime),
				    &pidfd, watch, BPF_ANY);
	close(pidfd);
	return error ? FAIL(problem, "the kernel has no room for it (%s)",
			    strerror(-error)) :
		       0;
}
