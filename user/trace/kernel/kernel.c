#include "trace/kernel/objects.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <malloc.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/units.h"
#include "model/event.h"
#include "process.skel.h"
#include "trace/kernel/diagnose.h"
#include "trace/kernel/kernel_types.h"
#include "trace/kernel/procfs.h"
#include "trace/kernel/shortage.h"
#include "trace/kernel/ticks.h"

#define STATES_PER_BATCH 64

/* libbpf's own messages guess at causes, often wrongly: see diagnose.c. */
static int print_libbpf(enum libbpf_print_level level, const char *format,
			va_list arguments)
{
	char *message, *rest, *line;

	if (level != LIBBPF_WARN || !log_is_verbose() ||
	    vasprintf(&message, format, arguments) < 0)
		return 0;
	for (rest = message; (line = strsep(&rest, "\n"));)
		if (*line)
			log_verbose("%s", line);
	free(message);
	return 0;
}

static int find_pid_namespace(uint32_t *inode, struct problem *problem)
{
	struct stat status;
	char self[16] = "";

	if (readlink("/proc/self", self, sizeof(self) - 1) < 0 ||
	    strtol(self, NULL, 10) != getpid() ||
	    stat("/proc/self/ns/pid", &status))
		return FAIL(
			problem,
			"/proc does not show gctrace's own PID namespace; "
			"mount one that does, as unshare --mount-proc does");
	*inode = (uint32_t)status.st_ino;
	return 0;
}

static struct process_bpf *open_object(const struct kernel *kernel)
{
	LIBBPF_OPTS(bpf_object_open_opts, options,
		    .btf_custom_path = kernel->types_path);

	return process_bpf__open_opts(&options);
}

/* libbpf makes maps only as it loads an object, so this one has no programs. */
static int create_maps(struct kernel *kernel, uint32_t ring_bytes)
{
	struct process_bpf *shared = kernel->shared = open_object(kernel);
	struct bpf_program *program;
	void *control;
	int error;

	if (!shared)
		return -errno;
	kernel->object = shared->obj;
	bpf_map__set_max_entries(shared->maps.pauses, ring_bytes);
	bpf_object__for_each_program(program, shared->obj)
		bpf_program__set_autoload(program, false);
	error = process_bpf__load(shared);
	if (error)
		return error;
	kernel->sites_fd = bpf_map__fd(shared->maps.sites);
	kernel->half_probed_fd = bpf_map__fd(shared->maps.half_probed);
	control = mmap(NULL, sizeof(struct control), PROT_READ | PROT_WRITE,
		       MAP_SHARED, bpf_map__fd(shared->maps.control), 0);
	if (control == MAP_FAILED)
		return -errno;
	kernel->control = control;
	return 0;
}

/* The kernel's BTF is read twice, for its types and then by libbpf, and takes
 * 18 MiB. Faulting that in is most of the work, so it is kept in the heap
 * between the two, and given back after. From then on large buffers are mapped,
 * and so given back too. */
static void keep_freed_memory(bool keep)
{
	mallopt(M_MMAP_THRESHOLD, keep ? 32 * MIB : 4 * MIB);
	mallopt(M_TRIM_THRESHOLD, keep ? 64 * MIB : 4 * MIB);
	if (!keep)
		malloc_trim(0);
}

struct kernel *kernel_open(const struct kernel_settings *settings,
			   struct problem *problem)
{
	struct kernel *kernel = xcalloc(1, sizeof(*kernel));
	uint32_t pid_namespace;
	int error;

	kernel->sampler = sampler_new();
	kernel->ticks = ticks_new(kernel);
	kernel->stacks = settings->stacks || settings->garbage;
	libbpf_set_print(print_libbpf);
	if (find_pid_namespace(&pid_namespace, problem))
		goto cleanup;
	keep_freed_memory(true);
	kernel->types_fd = kernel_types_extract();
	if (kernel->types_fd >= 0)
		kernel->types_path = xstrdup(path_of_fd(kernel->types_fd).text);
	error = create_maps(kernel, settings->ring_bytes);
	if (!error) {
		*kernel->control = (struct control){
			.pid_namespace = pid_namespace,
			.whole_host = settings->whole_host,
			.wakeup_bytes = settings->ring_bytes / 4,
			.deep = settings->deep,
			.stacks = settings->stacks,
			.stopped = true,
			.tick_ns = (uint32_t)ticks_period_ns(),
		};
		return kernel;
	}
	explain_load_failure(-error, problem);
cleanup:
	kernel_close(kernel);
	return NULL;
}

static int load_programs(struct kernel *kernel)
{
	struct process_bpf *programs = kernel->programs = open_object(kernel);

	if (!programs)
		return -errno;
	bpf_program__set_autoattach(programs->progs.list_mappings, false);
	bpf_program__set_autoattach(programs->progs.describe_thread, false);
	return share_maps(programs->obj, kernel)   ?:
		       process_bpf__load(programs) ?:
		       process_bpf__attach(programs);
}

int kernel_follow_processes(struct kernel *kernel, struct problem *problem)
{
	int error = load_programs(kernel);

	keep_freed_memory(false);
	if (error)
		explain_load_failure(-error, problem);
	return error ? -1 : 0;
}

void kernel_close(struct kernel *kernel)
{
	if (!kernel)
		return;
	if (kernel->control)
		munmap((void *)kernel->control, sizeof(struct control));
	sampler_free(kernel->sampler);
	ticks_free(kernel->ticks);
	process_bpf__destroy(kernel->programs);
	process_bpf__destroy(kernel->shared);
	if (kernel->types_path)
		close(kernel->types_fd);
	free(kernel->types_path);
	free(kernel);
}

#define MAP_FD(kernel, name) bpf_map__fd((kernel)->shared->maps.name)

void kernel_set_running(struct kernel *kernel, bool running)
{
	kernel->control->stopped = !running;
}

void kernel_next_epoch(struct kernel *kernel)
{
	kernel->control->epoch++;
}

void kernel_forget_sent_codes(struct kernel *kernel)
{
	kernel->control->code_epoch++;
}

struct ring *kernel_open_ring(struct kernel *kernel, enum kernel_ring which,
			      struct event_base *base, struct ring_setup setup,
			      struct problem *problem)
{
	struct ring *ring =
		ring_new(base,
			 which == RING_OF_PAUSES ? MAP_FD(kernel, pauses) :
						   MAP_FD(kernel, lifecycle),
			 &setup);

	if (!ring && (errno == ENOMEM || !explain_shortage(errno, problem)))
		problem_set(problem,
			    "cannot map the ring buffer: %s; try a smaller "
			    "--ring-size",
			    strerror(errno));
	return ring;
}

void kernel_select(struct kernel *kernel, const struct process_key *process,
		   bool over_limit)
{
	struct selection selection = { process->start, true, over_limit };
	int error = bpf_map_update_elem(MAP_FD(kernel, selections),
					&process->pid, &selection, BPF_ANY);

	if (!error || kernel->told_of_selections)
		return;
	kernel->told_of_selections = true;
	log_line("pid %u and perhaps later ones are not followed: the limit of "
		 "%d processes is reached, or the kernel is out of memory",
		 process->pid, MAX_INSTANCES);
}

bool kernel_is_selected(const struct kernel *kernel,
			const struct process_key *process)
{
	struct selection selection;

	return !bpf_map_lookup_elem(MAP_FD(kernel, selections), &process->pid,
				    &selection) &&
	       selection.start == process->start;
}

void kernel_deselect(struct kernel *kernel, const struct process_key *process)
{
	if (kernel_is_selected(kernel, process))
		bpf_map_delete_elem(MAP_FD(kernel, selections), &process->pid);
}

void kernel_set_plan(struct kernel *kernel, uint32_t slot,
		     const struct loaded_plan *plan)
{
	struct loaded_plan dormant = *plan;

	/* An update is no atomic copy, so the flag goes up in one of its
	 * own. */
	dormant.live = false;
	bpf_map_update_elem(MAP_FD(kernel, plans), &slot, &dormant, BPF_ANY);
	if (plan->live)
		bpf_map_update_elem(MAP_FD(kernel, plans), &slot, plan,
				    BPF_ANY);
}

/* If the PID has been reused, BPF sees that the location is another process's.
 */
void kernel_set_count_location(struct kernel *kernel,
			       const struct count_location *location)
{
	int pidfd = (int)syscall(SYS_pidfd_open, location->process.pid, 0);

	if (pidfd < 0)
		return;
	bpf_map_update_elem(MAP_FD(kernel, count_locations), &pidfd, location,
			    BPF_ANY);
	close(pidfd);
}

struct probe_stats kernel_probe_stats(const struct kernel *kernel)
{
	int cpus = libbpf_num_possible_cpus();
	struct probe_stats *each = xcalloc(cpus > 0 ? (size_t)cpus : 0,
					   sizeof(*each)),
			   sum = { 0 };
	uint32_t key = 0;

	if (cpus > 0)
		bpf_map_lookup_elem(MAP_FD(kernel, probe_stats), &key, each);
	for (int cpu = 0; cpu < cpus; cpu++) {
		sum.hits += each[cpu].hits;
		sum.unselected_hits += each[cpu].unselected_hits;
		sum.untracked_hits += each[cpu].untracked_hits;
		sum.lost_lifecycle += each[cpu].lost_lifecycle;
	}
	free(each);
	return sum;
}

bool kernel_read_state(const struct kernel *kernel,
		       const struct instance_key *key,
		       struct instance_state *state)
{
	return !bpf_map_lookup_elem(MAP_FD(kernel, instances), key, state);
}

void kernel_delete_state(struct kernel *kernel, const struct instance_key *key)
{
	bpf_map_delete_elem(MAP_FD(kernel, instances), key);
}

void kernel_for_each_state(const struct kernel *kernel, state_fn *visit,
			   void *context)
{
	struct instance_key keys[STATES_PER_BATCH];
	struct instance_state states[STATES_PER_BATCH];
	uint32_t position = 0;
	int error;

	do {
		uint32_t count = STATES_PER_BATCH;

		error = bpf_map_lookup_batch(MAP_FD(kernel, instances),
					     &position, &position, keys, states,
					     &count, NULL);
		for (uint32_t i = 0; i < count && (!error || error == -ENOENT);
		     i++)
			visit(context, &keys[i], &states[i]);
	} while (!error);
}

struct reading {
	void *bytes; /* To free. */
	size_t size;
	int error;
};

/* Says whether the bytes from `fresh` on only repeat earlier ones. */
typedef bool repeat_test(const struct reading *reading, size_t fresh);

/* Reads all that an iterator writes. The test may be NULL. */
static struct reading read_iterator(int link_fd, repeat_test *is_repeat)
{
	const size_t step = 256 * sizeof(struct mapping_record);
	int fd = bpf_iter_create(link_fd);
	struct reading reading = { .error = fd < 0 ? fd : 0 };
	ssize_t length = -1;

	while (!reading.error && length) {
		size_t fresh = reading.size;

		reading.bytes = xrealloc(reading.bytes, fresh + step);
		length = read(fd, (char *)reading.bytes + fresh, step);
		if (length < 0 && errno != EAGAIN && errno != EINTR)
			reading.error = -errno;
		reading.size += length > 0 ? (size_t)length : 0;
		if (length > 0 && is_repeat && is_repeat(&reading, fresh))
			break;
	}
	if (fd >= 0)
		close(fd);
	return reading;
}

int kernel_list_tasks(const struct kernel *kernel, task_list *tasks)
{
	struct reading reading = read_iterator(
		bpf_link__fd(kernel->programs->links.list_tasks), NULL);

	tasks->items = reading.bytes;
	tasks->count = tasks->capacity = reading.size / sizeof(*tasks->items);
	return reading.error;
}

/* Runs an iterator over one thread only. */
static struct reading iterate_thread(const struct bpf_program *program,
				     uint32_t tid, repeat_test *is_repeat)
{
	union bpf_iter_link_info which;
	LIBBPF_OPTS(bpf_link_create_opts, options, .iter_info = &which,
		    .iter_info_len = sizeof(which));
	struct reading reading;
	int link;

	memset(&which, 0, sizeof(which));
	which.task.tid = tid;
	link = bpf_link_create(bpf_program__fd(program), 0, BPF_TRACE_ITER,
			       &options);
	if (link < 0)
		return (struct reading){ .error = link };
	reading = read_iterator(link, is_repeat);
	close(link);
	return reading;
}

bool kernel_describe_thread(const struct kernel *kernel,
			    const struct process_key *process, uint32_t tid,
			    struct task_record *thread)
{
	struct reading reading = iterate_thread(
		kernel->programs->progs.describe_thread, tid, NULL);
	const struct task_record *record = reading.bytes;
	bool runs = reading.size >= sizeof(*record) &&
		    !memcmp(&record->process, process, sizeof(*process));

	if (runs)
		*thread = *record;
	free(reading.bytes);
	errno = -reading.error;
	return runs;
}

bool kernel_still_runs(const struct kernel *kernel,
		       const struct process_key *process, uint32_t tid)
{
	struct task_record thread;

	return kernel_describe_thread(kernel, process, tid, &thread);
}

/* This is the number that clock_getcpuclockid() gives, but that makes a system
 * call of its own to check it. */
#define CPU_CLOCK_OF(pid) ((clockid_t)(~(pid) << 3 | 2))

int64_t kernel_cpu_time(uint32_t pid)
{
	struct timespec used;

	return clock_gettime(CPU_CLOCK_OF(pid), &used) ?
		       UNKNOWN :
		       used.tv_sec * SECOND + used.tv_nsec;
}

bool kernel_may_be_in_exec(const struct kernel *kernel, uint32_t tid)
{
	struct reading reading = iterate_thread(
		kernel->programs->progs.describe_thread, tid, NULL);
	const struct task_record *record = reading.bytes;
	bool may = reading.error || (reading.size >= sizeof(*record) &&
				     (record->system_call == SYS_execve ||
				      record->system_call == SYS_execveat));

	free(reading.bytes);
	return may;
}

/* If the kernel has had to pause in a thread's mappings, because the buffer was
 * full or the thread wanted its lock, it never ends: each further read starts
 * again from where it paused. */
static bool mappings_repeat(const struct reading *reading, size_t fresh)
{
	const struct mapping_record *records = reading->bytes;
	size_t count = reading->size / sizeof(*records);
	size_t earlier = fresh / sizeof(*records);

	return earlier && records[count - 1].end <= records[earlier - 1].end;
}

int kernel_list_mappings(const struct kernel *kernel, uint32_t pid,
			 uint32_t tid, mapping_list *mappings)
{
	struct reading reading = iterate_thread(
		kernel->programs->progs.list_mappings, tid, mappings_repeat);
	const struct mapping_record *records = reading.bytes;
	uint64_t reached = 0;

	for (size_t i = 0; i < reading.size / sizeof(*records); i++) {
		if (records[i].process.pid != pid || records[i].end <= reached)
			continue;
		reached = records[i].end;
		VECTOR_PUSH(mappings, records[i]);
	}
	free(reading.bytes);
	return reading.error;
}
