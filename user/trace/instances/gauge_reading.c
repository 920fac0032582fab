#include "trace/instances/gauge_reading.h"

#include <sys/param.h>
#include <unistd.h>

#include "trace/instances/memory_reader.h"
#include "trace/instances/startup.h"
#include "trace/kernel/procfs.h"
#include "trace/kernel/sampler.h"

#define MAX_THREADS 20000
#define LOOKS_AT_A_NAME 3

void gauge_memory_free(struct gauge_memory *memory)
{
	VECTOR_FREE(&memory->threads);
	free(memory->memo);
	memory->memo = NULL;
}

static const struct measures *measures_of(const struct gauge_reading *reading)
{
	return &runtimes[reading->key.runtime]->measures;
}

static int compare_threads(const void *one, const void *other)
{
	uint32_t first = ((const struct known_thread *)one)->tid;
	uint32_t second = ((const struct known_thread *)other)->tid;

	return (first > second) - (first < second);
}

static struct known_thread recall_thread(const struct gauge_memory *memory,
					 uint32_t tid)
{
	struct known_thread thread = { .tid = tid };
	const struct known_thread *known =
		memory->threads.count ?
			bsearch(&thread, memory->threads.items,
				memory->threads.count, sizeof(thread),
				compare_threads) :
			NULL;

	return known ? *known : thread;
}

static void read_thread(struct gauge_reading *reading,
			struct known_thread *thread)
{
	uint32_t pid = reading->key.process.pid;
	int64_t cpu_ns;

	if (thread->looks < LOOKS_AT_A_NAME) {
		thread->looks++;
		thread->collects = measures_of(reading)->is_collector_thread(
			usage_thread_name(pid, thread->tid).text);
	}
	if (!thread->collects)
		return;
	cpu_ns = MAX(usage_thread_cpu_ns(pid, thread->tid), thread->cpu_ns);
	add_if_known(&reading->thread_cpu_ns, cpu_ns - thread->cpu_ns);
	thread->cpu_ns = cpu_ns;
}

/* A collector can start its threads late, so they are listed each time. */
static void read_threads(struct gauge_reading *reading)
{
	__typeof__(reading->memory.threads) threads = { 0 };
	pid_list tids = { 0 };

	procfs_list_threads(reading->key.process.pid, MAX_THREADS, &tids);
	VECTOR_FOREACH(tid, &tids) {
		struct known_thread thread =
			recall_thread(&reading->memory, *tid);

		read_thread(reading, &thread);
		VECTOR_PUSH(&threads, thread);
	}
	VECTOR_SORT(&threads, compare_threads);
	VECTOR_FREE(&reading->memory.threads);
	VECTOR_FREE(&tids);
	reading->memory.threads = threads;
}

static void ask_runtime(struct gauge_reading *reading,
			struct count_query target)
{
	struct instance_state state;
	bool was_hit =
		kernel_read_state(reading->kernel, &reading->key, &state);
	char *environment =
		reading->is_thorough ? usage_environment(reading->tid) : NULL;

	if (!reading->memory.memo)
		reading->memory.memo = xcalloc(1, MEASURE_MEMO_BYTES);
	measures_of(reading)->measure(
		&(struct measure_query){ target, was_hit ? state.own : NULL,
					 environment, reading->memory.memo,
					 reading->sets_start },
		&reading->counters);
	free(environment);
}

static void read_runtime(struct gauge_reading *reading)
{
	struct memory_reader memory = memory_reader_open(reading->tid);
	struct count_query target = { .plan = &reading->plan,
				      .memory = &memory,
				      .is_sampled = reading->has_no_probes };
	struct task_record thread;

	if (memory.fd < 0)
		return;
	if (kernel_describe_thread(reading->kernel, &reading->key.process,
				   reading->tid, &thread) &&
	    find_load_bias(reading->kernel, reading->tid, &reading->mapping,
			   &reading->plan, &target.load_bias)) {
		if (reading->tid == reading->key.process.pid)
			target.thread_pointer = thread.thread_pointer;
		ask_runtime(reading, target);
	}
	close(memory.fd);
}

static void read_limits(struct gauge_reading *reading)
{
	struct cgroup_limits *limits = &reading->memory.limits;

	if (reading->is_thorough)
		*limits = usage_cgroup_limits(reading->tid);
	sample_add(&reading->counters, &setting_cgroup_cpus, limits->millicpus);
	sample_add(&reading->counters, &setting_cgroup_memory,
		   limits->memory_bytes);
}

void gauge_reading_take(struct gauge_reading *reading)
{
	reading->thread_cpu_ns = UNKNOWN;
	if (measures_of(reading)->is_collector_thread)
		read_threads(reading);
	if (reading->is_sampled)
		sampler_follow(reading->kernel, &reading->key.process);
	sampling_start_run(&reading->sampling, reading->kernel,
			   &reading->key.process, reading->tid);
	if (measures_of(reading)->measure)
		read_runtime(reading);
	reading->process_cpu_ns = kernel_cpu_time(reading->key.process.pid);
	sample_add(&reading->counters, &counter_rss_anon,
		   usage_rss_anon(reading->tid));
	read_limits(reading);
	if (!kernel_still_runs(reading->kernel, &reading->key.process,
			       reading->tid))
		reading->process_cpu_ns = UNKNOWN;
}
