/* What the fakes call in each other. */
#pragma once

#include "host.h"

/* bpf.c plays the BPF programs. */
void bpf_on_fork(const struct host_process *parent,
		 const struct host_process *child, bool has_perf_events);
void bpf_on_exec(const struct host_process *process);
void bpf_on_exit(const struct host_process *process);
/* Returns false if the handlers ignore the hit. */
bool bpf_begin_pause(const struct host_process *process, int slot);
void bpf_end_pause(const struct host_process *process, uint8_t generation);
void bpf_abandon_pause(const struct host_process *process);

/* kernel.c keeps the maps and rings that they share with gctrace. */
struct map_entry {
	struct instance_key key;
	struct instance_state state;
};

struct kernel {
	bool whole_host;
	bool running;
	uint64_t epoch;
	struct probe_stats stats;
	uint64_t selected[MAX_PIDS]; /* The process's start time, or 0. */
	struct loaded_plan plans[MAX_PLANS];
	VECTOR(struct map_entry) instances;
	struct ring *rings[RING_OF_LIFECYCLE + 1];
};

/* All zeroes while gctrace has no kernel open. */
extern struct kernel maps;

struct map_entry *maps_find_instance(const struct instance_key *key);
/* Gives the record its header and copies it into the ring. Returns false if the
 * ring is full. */
bool maps_send(enum record_kind kind, void *record, size_t length);
size_t maps_live_plans(void);

/* probes.c keeps the probes that gctrace has placed. */
void probes_reset(void);
size_t probes_in_place(void);
/* Returns whether the child has inherited any of the parent's probes. */
bool probes_pass_on(const struct host_process *parent,
		    const struct host_process *child);
/* Returns the live plan whose probes the process's next pause hits, or -1. */
int probes_slot_hit_by(const struct host_process *process);
