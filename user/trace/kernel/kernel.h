/* The BPF programs that watch processes, and the maps that all programs
 * share. */
#pragma once

#include <stdint.h>

#include "base/log.h"
#include "base/memory.h"
#include "bpf/abi.h"
#include "trace/kernel/rings.h"

struct kernel_settings {
	uint32_t ring_bytes;
	bool whole_host;
	bool deep;
	bool stacks;
	bool garbage;
};

struct kernel;

/* Makes the shared maps. Handlers ignore every hit until kernel_set_running. */
struct kernel *kernel_open(const struct kernel_settings *settings,
			   struct problem *problem);
/* Loads and attaches the programs that report processes. Handlers can be loaded
 * meanwhile, but all else must wait for this. */
int kernel_follow_processes(struct kernel *kernel, struct problem *problem);
void kernel_close(struct kernel *kernel);

void kernel_set_running(struct kernel *kernel, bool running);
/* Call this before each read of the states: see overflow_totals. */
void kernel_next_epoch(struct kernel *kernel);
/* Makes the handlers send each code anew before they name it in a stack. */
void kernel_forget_sent_codes(struct kernel *kernel);

enum kernel_ring {
	RING_OF_PAUSES,
	RING_OF_LIFECYCLE
};

/* NULL, with the problem set, on failure. */
struct ring *kernel_open_ring(struct kernel *kernel, enum kernel_ring which,
			      struct event_base *base, struct ring_setup setup,
			      struct problem *problem);

void kernel_select(struct kernel *kernel, const struct process_key *process,
		   bool over_limit);
void kernel_deselect(struct kernel *kernel, const struct process_key *process);
bool kernel_is_selected(const struct kernel *kernel,
			const struct process_key *process);
void kernel_set_plan(struct kernel *kernel, uint32_t slot,
		     const struct loaded_plan *plan);
/* Has BPF read a runtime's own count there, at the process's forks and exit. */
void kernel_set_count_location(struct kernel *kernel,
			       const struct count_location *location);
struct probe_stats kernel_probe_stats(const struct kernel *kernel);

bool kernel_read_state(const struct kernel *kernel,
		       const struct instance_key *key,
		       struct instance_state *state);
void kernel_delete_state(struct kernel *kernel, const struct instance_key *key);
typedef void state_fn(void *context, const struct instance_key *key,
		      const struct instance_state *state);
void kernel_for_each_state(const struct kernel *kernel, state_fn *visit,
			   void *context);

typedef VECTOR(struct task_record) task_list;
typedef VECTOR(struct mapping_record) mapping_list;

/* Every process in our PID namespace. Returns 0 or a negative errno. */
int kernel_list_tasks(const struct kernel *kernel, task_list *tasks);
/* Whether that thread still belongs to that process, and runs that program.
 * If that cannot be found out, it gives false and errno says why. */
bool kernel_still_runs(const struct kernel *kernel,
		       const struct process_key *process, uint32_t tid);
/* The same, and if it does, also fills in `thread`. */
bool kernel_describe_thread(const struct kernel *kernel,
			    const struct process_key *process, uint32_t tid,
			    struct task_record *thread);
/* The CPU time that a process has used, or UNKNOWN. This never waits for it. */
int64_t kernel_cpu_time(uint32_t pid);
/* Whether that thread may be in the middle of an exec. */
bool kernel_may_be_in_exec(const struct kernel *kernel, uint32_t tid);
/* What a process maps, by address: all of its code, the start of each file, and
 * all of its program. Returns 0 or a negative errno. This waits for a lock of
 * the target's, so it is not for the event loop. */
int kernel_list_mappings(const struct kernel *kernel, uint32_t pid,
			 uint32_t tid, mapping_list *mappings);
