/* Replaces kernel/kernel.c, rings.c and mapwatch.c. */
#include <unistd.h>

#include "../unit.h"
#include "hooks.h"
#include "trace/kernel/mapwatch.h"

struct ring {
	struct ring_setup setup;
	VECTOR(struct record_header *) records;
	size_t taken;
};

struct kernel maps;

struct kernel *kernel_open(const struct kernel_settings *settings,
			   struct problem *problem)
{
	(void)problem;
	maps = (struct kernel){ .whole_host = settings->whole_host };
	return &maps;
}

int kernel_follow_processes(struct kernel *kernel, struct problem *problem)
{
	(void)kernel;
	(void)problem;
	return 0;
}

/* Closing frees the maps whatever they hold, so this is where a leak shows. */
void kernel_close(struct kernel *kernel)
{
	assert_int_equal(kernel->instances.count, 0);
	assert_int_equal(maps_live_plans(), 0);
	VECTOR_FREE(&kernel->instances);
	*kernel = (struct kernel){ 0 };
}

void kernel_set_running(struct kernel *kernel, bool running)
{
	kernel->running = running;
}

void kernel_forget_sent_codes(struct kernel *kernel)
{
	(void)kernel;
}

void kernel_next_epoch(struct kernel *kernel)
{
	kernel->epoch++;
}

struct probe_stats kernel_probe_stats(const struct kernel *kernel)
{
	return kernel->stats;
}

struct ring *kernel_open_ring(struct kernel *kernel, enum kernel_ring which,
			      struct event_base *base, struct ring_setup setup,
			      struct problem *problem)
{
	(void)base;
	(void)problem;
	kernel->rings[which] = xcalloc(1, sizeof(struct ring));
	kernel->rings[which]->setup = setup;
	return kernel->rings[which];
}

/* A copy has just the record's length, so ASan sees any read beyond that. */
bool maps_send(enum record_kind kind, void *record, size_t length)
{
	bool is_pause = kind == RECORD_PAUSE || kind == RECORD_UNFINISHED;
	struct ring *ring =
		maps.rings[is_pause ? RING_OF_PAUSES : RING_OF_LIFECYCLE];

	if (is_pause ? host.pause_ring_full : host.lifecycle_ring_full)
		return false;
	*(struct record_header *)record =
		(struct record_header){ .length = length, .kind = kind };
	VECTOR_PUSH(&ring->records, memcpy(xcalloc(1, length), record, length));
	return true;
}

void ring_drain(struct ring *ring)
{
	while (ring->taken < ring->records.count) {
		struct record_header *record =
			ring->records.items[ring->taken++];

		ring->setup.record(ring->setup.context, record);
		free(record);
	}
}

void ring_free(struct ring *ring)
{
	while (ring->taken < ring->records.count)
		free(ring->records.items[ring->taken++]);
	VECTOR_FREE(&ring->records);
	free(ring);
}

void kernel_select(struct kernel *kernel, const struct process_key *process,
		   bool over_limit)
{
	assert_false(over_limit);
	kernel->selected[process->pid - PID_BASE] = process->start;
}

bool kernel_is_selected(const struct kernel *kernel,
			const struct process_key *process)
{
	return kernel->selected[process->pid - PID_BASE] == process->start;
}

void kernel_deselect(struct kernel *kernel, const struct process_key *process)
{
	if (kernel_is_selected(kernel, process))
		kernel->selected[process->pid - PID_BASE] = 0;
}

void kernel_set_plan(struct kernel *kernel, uint32_t slot,
		     const struct loaded_plan *plan)
{
	assert_true(slot < MAX_PLANS);
	kernel->plans[slot] = *plan;
}

size_t maps_live_plans(void)
{
	size_t count = 0;

	for (size_t slot = 0; slot < MAX_PLANS; slot++)
		count += maps.plans[slot].live;
	return count;
}

struct map_entry *maps_find_instance(const struct instance_key *key)
{
	VECTOR_FOREACH(entry, &maps.instances)
		if (!memcmp(&entry->key, key, sizeof(*key)))
			return entry;
	return NULL;
}

bool kernel_read_state(const struct kernel *kernel,
		       const struct instance_key *key,
		       struct instance_state *state)
{
	const struct map_entry *entry = maps_find_instance(key);

	(void)kernel;
	if (entry)
		*state = entry->state;
	return entry;
}

void kernel_delete_state(struct kernel *kernel, const struct instance_key *key)
{
	struct map_entry *entry = maps_find_instance(key);

	if (entry)
		*entry = kernel->instances.items[--kernel->instances.count];
}

/* It goes backwards, over copies, since a visit may delete its entry. */
void kernel_for_each_state(const struct kernel *kernel, state_fn *visit,
			   void *context)
{
	for (size_t i = kernel->instances.count; i-- > 0;) {
		struct map_entry copy = kernel->instances.items[i];

		visit(context, &copy.key, &copy.state);
	}
}

int kernel_list_tasks(const struct kernel *kernel, task_list *tasks)
{
	(void)kernel;
	*tasks = (task_list){ 0 };
	for (size_t pid = 0; pid < MAX_PIDS; pid++) {
		const struct host_process *process = &host.processes[pid];
		struct task_record task = { .process = process->key,
					    .code_pages = 1 + process->program,
					    .tid = process->key.pid,
					    .parent = process->parent };

		if (process->runs)
			VECTOR_PUSH(tasks, task);
	}
	return 0;
}

bool kernel_still_runs(const struct kernel *kernel,
		       const struct process_key *process, uint32_t tid)
{
	(void)kernel;
	return tid == process->pid && host_runs(process);
}

bool kernel_describe_thread(const struct kernel *kernel,
			    const struct process_key *process, uint32_t tid,
			    struct task_record *thread)
{
	*thread = (struct task_record){ .process = *process };
	return kernel_still_runs(kernel, process, tid);
}

/* No fake program has a count of its own, so none is audited. */
void kernel_set_count_location(struct kernel *kernel,
			       const struct count_location *location)
{
	(void)kernel;
	fail_msg("pid %u was audited", location->process.pid);
}

int64_t kernel_cpu_time(uint32_t pid)
{
	void (*before)(void) = host.before_cpu_reading;

	host.before_cpu_reading = NULL;
	if (before)
		before();
	return host_find(pid) ? host_find(pid)->cpu_ns : -1;
}

int kernel_list_mappings(const struct kernel *kernel, uint32_t pid,
			 uint32_t tid, mapping_list *mappings)
{
	const struct host_process *process = host_find(tid);
	struct mapping_record mapping;

	(void)kernel;
	if (pid == (uint32_t)getpid())
		programs_list_own_mappings(mappings);
	if (!process)
		return 0;
	mapping = program_mapping(process->program, 0x400000);
	mapping.process = process->key;
	VECTOR_PUSH(mappings, mapping);
	return 0;
}

/* A fake process maps nothing after its exec, so there is nothing to watch. */
struct mapwatch *mapwatch_new(struct event_base *base, mapped_fn *mapped,
			      void *context)
{
	(void)base;
	(void)mapped;
	(void)context;
	return NULL;
}

void mapwatch_poll(struct mapwatch *watch)
{
	assert_null(watch);
}

void mapwatch_free(struct mapwatch *watch)
{
	assert_null(watch);
}
