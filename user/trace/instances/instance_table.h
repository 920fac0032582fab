/* Gives the processes in scope their probes, keeps an instance for each probed
 * runtime in each of them, and turns what the kernel reports into events. */
#pragma once

#include "model/event.h"
#include "trace/processes/launch.h"
#include "trace/processes/process_table.h"

#define PROCESSES_PER_USER 16384

struct instance_table_setup {
	struct event_base *base;
	struct kernel *kernel;
	struct prober *prober; /* NULL in a survey. */
	struct workers *workers;
	struct file_table *files;
	struct process_table *processes;
	const char *host;
	uint32_t ring_bytes;
	bool stacks;
	bool garbage;
	bool may_sample;  /* A process that cannot be probed. */
	bool survey;	  /* Judge each process, but place no probes. */
	bool has_command; /* New programs are held until they have probes. */
	/* The ring of pauses is filling: call instance_table_drain. */
	void (*woken)(void *context);
	void *context;
};

struct instance_table;

struct instance_table *instance_table_new(
	const struct instance_table_setup *setup, struct problem *problem);
void instance_table_free(struct instance_table *table);
/* Announces what is traced so far, and lets events flow. */
void instance_table_go_live(struct instance_table *table,
			    void (*deliver)(void *context,
					    const struct gc_event *event),
			    void *context);

/* Acts on all that the tables below have queued. */
void instance_table_update(struct instance_table *table);
/* Delivers the pauses in the ring, and closes the instances that have ended. */
void instance_table_drain(struct instance_table *table);
/* Reads every instance's totals from the kernel, and starts due polls. */
void instance_table_read_states(struct instance_table *table);
/* Announces forked processes that have lived for that long. */
void instance_table_announce_forks(struct instance_table *table, int64_t age);
/* Polls every instance, and waits for that. */
void instance_table_take_last_polls(struct instance_table *table);
/* Reads each runtime's own count for the last time. Call it while the probes
 * still count. */
void instance_table_take_last_counts(struct instance_table *table);
/* Once every process has been ended: delivers the last events. */
void instance_table_close_all(struct instance_table *table);
/* For a process that is held: asks at once whether its runtime has started. */
void instance_table_recheck(struct instance_table *table,
			    const struct target *target);

/* Whether its probes will be in place, or refused, in a moment. */
bool instance_table_is_placing(const struct instance_table *table,
			       const struct target *target);
/* Whether it has a runtime that has yet to start. */
bool instance_table_awaits_start(const struct instance_table *table,
				 const struct target *target);
bool instance_table_traces(const struct instance_table *table,
			   const struct target *target);
/* Whether that file's probes are in place in it. */
bool instance_table_has_probed(const struct instance_table *table,
			       const struct target *target,
			       const struct file *file);
/* Whether that file's runtime is sampled in it, or in a survey would be. */
bool instance_table_samples(const struct instance_table *table,
			    const struct target *target,
			    const struct mapped_file *mapped);
/* Why that process cannot have the probes of that traceable file, or NULL. */
const char *instance_table_obstacle(const struct instance_table *table,
				    const struct target *target,
				    const struct mapped_file *mapped);
/* How many processes have been left out as hot, and the latest one's runtime.
 */
size_t instance_table_left_out(const struct instance_table *table,
			       uint32_t *runtime);
