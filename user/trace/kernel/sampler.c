#include "trace/kernel/sampler.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <pthread.h>
#include <sched.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/units.h"
#include "sampler.skel.h"
#include "trace/kernel/diagnose.h"
#include "trace/kernel/objects.h"
#include "trace/kernel/shortage.h"

/* In a virtual machine a timer's interrupt can take 50 us, so this is as many
 * as keep to a quarter of a percent. A prime stays out of step with other
 * timers. */
#define SAMPLES_PER_SECOND 47
#define MAX_CPUS 8192

struct sampler {
	/* Apart, so that the event loop never waits for the verifier. */
	pthread_mutex_t loading_lock;
	struct sampler_bpf *programs; /* NULL until they are first needed. */
	pthread_mutex_t timers_lock;
	VECTOR(int) timers; /* By CPU; -1 where there is none. */
	size_t watched;
};

struct sampler *sampler_new(void)
{
	struct sampler *sampler = xcalloc(1, sizeof(*sampler));

	pthread_mutex_init(&sampler->loading_lock, NULL);
	pthread_mutex_init(&sampler->timers_lock, NULL);
	return sampler;
}

static void stop_timers(struct sampler *sampler)
{
	VECTOR_FOREACH(timer, &sampler->timers)
		if (*timer >= 0)
			close(*timer);
	VECTOR_FREE(&sampler->timers);
}

void sampler_free(struct sampler *sampler)
{
	stop_timers(sampler);
	sampler_bpf__destroy(sampler->programs);
	free(sampler);
}

static int load(const struct kernel *kernel)
{
	LIBBPF_OPTS(bpf_object_open_opts, options,
		    .btf_custom_path = kernel->types_path);
	struct sampler_bpf *programs = sampler_bpf__open_opts(&options);
	int error = programs ? share_maps(programs->obj, kernel) : -errno;

	if (!error)
		error = sampler_bpf__load(programs);
	if (error)
		sampler_bpf__destroy(programs);
	else
		kernel->sampler->programs = programs;
	return error;
}

static int ensure_loaded(const struct kernel *kernel, struct problem *problem)
{
	int error;

	pthread_mutex_lock(&kernel->sampler->loading_lock);
	error = kernel->sampler->programs ? 0 : load(kernel);
	pthread_mutex_unlock(&kernel->sampler->loading_lock);
	if (error)
		explain_load_failure(-error, problem);
	return error;
}

/* Returns its descriptor, or a negative errno. */
static int start_timer(const struct sampler *sampler, int cpu)
{
	struct perf_event_attr attributes = {
		.size = sizeof(attributes),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = SECOND / SAMPLES_PER_SECOND,
		.exclude_idle = true,
	};
	int timer, error;

	if (!has_descriptors_to_spare())
		return -EMFILE;
	timer = (int)syscall(SYS_perf_event_open, &attributes, -1, cpu, -1,
			     PERF_FLAG_FD_CLOEXEC);
	if (timer < 0)
		return -errno;
	if (!ioctl(timer, PERF_EVENT_IOC_SET_BPF,
		   bpf_program__fd(sampler->programs->progs.on_tick)))
		return timer;
	error = -errno;
	close(timer);
	return error;
}

static int ensure_timer(struct sampler *sampler, size_t cpu)
{
	int timer;

	while (sampler->timers.count <= cpu)
		VECTOR_PUSH(&sampler->timers, -1);
	if (sampler->timers.items[cpu] >= 0)
		return 0;
	timer = start_timer(sampler, (int)cpu);
	sampler->timers.items[cpu] = MAX(timer, -1);
	return MIN(timer, 0);
}

/* Only the CPUs that the process may use, so that those which are kept free of
 * interrupts for other work stay so. */
static int cover_cpus_of(struct sampler *sampler, uint32_t pid)
{
	cpu_set_t cpus[MAX_CPUS / CPU_SETSIZE];
	int error = 0;

	if (sched_getaffinity((pid_t)pid, sizeof(cpus), cpus))
		return -errno;
	for (size_t cpu = 0; cpu < MAX_CPUS && !error; cpu++)
		if (CPU_ISSET_S(cpu, sizeof(cpus), cpus))
			error = ensure_timer(sampler, cpu);
	return error;
}

static int by_start(const void *one, const void *other)
{
	uint64_t first = ((const struct code_range *)one)->start;
	uint64_t second = ((const struct code_range *)other)->start;

	return (first > second) - (first < second);
}

static int map_of(const struct kernel *kernel)
{
	return bpf_map__fd(kernel->sampler->programs->maps.sampled);
}

static int add_process(const struct kernel *kernel,
		       const struct process_key *process,
		       const struct code_range *ranges, size_t count)
{
	struct sampled_process entry = { 0 };

	for (size_t i = 0; i < MAX_SAMPLED_RANGES; i++)
		entry.ranges[i] =
			i < count ? ranges[i] :
				    (struct code_range){ .start = UINT64_MAX };
	qsort(entry.ranges, MAX_SAMPLED_RANGES, sizeof(*ranges), by_start);
	return bpf_map_update_elem(map_of(kernel), process, &entry, BPF_ANY);
}

static void explain_timer_failure(int error, struct problem *problem)
{
	if (!explain_shortage(error, problem))
		problem_set(problem,
			    "perf_event_open gave no timer (%s); that takes "
			    "CAP_PERFMON, or CAP_SYS_ADMIN where "
			    "perf_event_paranoid is 3, and a seccomp profile "
			    "that allows the call",
			    strerror(error));
}

int sampler_watch(struct kernel *kernel, const struct process_key *process,
		  const struct code_range *ranges, size_t count,
		  struct problem *problem)
{
	struct sampler *sampler = kernel->sampler;
	int error;

	if (ensure_loaded(kernel, problem))
		return -1;
	error = add_process(kernel, process, ranges, count);
	if (error)
		return FAIL(problem, "the kernel has no room for it (%s)",
			    strerror(-error));
	pthread_mutex_lock(&sampler->timers_lock);
	sampler->watched++;
	error = cover_cpus_of(sampler, process->pid);
	pthread_mutex_unlock(&sampler->timers_lock);
	if (!error)
		return 0;
	sampler_forget(kernel, process);
	explain_timer_failure(-error, problem);
	return -1;
}

void sampler_follow(struct kernel *kernel, const struct process_key *process)
{
	struct sampler *sampler = kernel->sampler;

	pthread_mutex_lock(&sampler->timers_lock);
	if (sampler->watched)
		cover_cpus_of(sampler, process->pid);
	pthread_mutex_unlock(&sampler->timers_lock);
}

bool sampler_read(const struct kernel *kernel,
		  const struct process_key *process,
		  struct sample_counts *counts)
{
	struct sampled_process entry;

	if (bpf_map_lookup_elem(map_of(kernel), process, &entry))
		return false;
	*counts = entry.counts;
	return true;
}

void sampler_forget(struct kernel *kernel, const struct process_key *process)
{
	struct sampler *sampler = kernel->sampler;

	bpf_map_delete_elem(map_of(kernel), process);
	pthread_mutex_lock(&sampler->timers_lock);
	if (!--sampler->watched)
		stop_timers(sampler);
	pthread_mutex_unlock(&sampler->timers_lock);
}
