/* Private to instances/. instance_table.c follows the tables below, records.c
 * reads the kernel's reports, process_probes.c places and removes probes,
 * announce.c tells the outputs of an instance, obstacles.c names the processes
 * that are not traced, poll.c polls counters, and cost.c watches what the
 * probes cost. */
#pragma once

#include "trace/instances/instance.h"
#include "trace/instances/instance_table.h"

struct process_probe;
struct attachment;

/* What this layer keeps for a target. */
struct subject {
	struct process_key key;
	const struct target *target;
	struct instance_table *table;
	TAILQ_ENTRY(subject) link;
	bool is_ending; /* Its last records may be in the ring. */
	VECTOR(struct instance *) instances;
	VECTOR(struct process_probe *) probes;
	struct user *user; /* Whose limit it counts against, once it does. */
	bool over_limit;
	bool young_fork;   /* Most forks exec at once, and are no news. */
	char *told_reason; /* Why it was last named as one that is not traced.
			    */
	bool left_out;
	bool was_held;		   /* By the launch of a command. */
	int64_t cpu_ns;		   /* As of the last sweep of the states. */
	uint32_t audited_runtimes; /* A bit for each that has had an auditor. */
};

TAILQ_HEAD(subject_list, subject);

struct instance_table {
	struct instance_table_setup setup;
	struct ring *pauses;
	struct reporter reporter;
	int64_t live_since; /* 0 until events flow. */
	bool stopping;

	struct index by_key;
	struct subject_list running;
	struct subject_list ending;
	struct index users;
	bool has_young_forks;
	bool has_interrupted; /* A running process's instance has ended. */
	size_t left_out;
	uint32_t left_out_runtime;

	int attachments; /* Processes with probes of their own. */
	int placing;	 /* Jobs that place probes, waiting or running. */
	VECTOR(struct attachment *) deferred;
	int64_t deferred_since;

	/* For auditor.c: the instances that wanted a reading in the last sweep,
	 * and so how long each must wait between two. */
	int64_t readings_wanted;
	int64_t between_readings;
	int64_t audits_ended;

	int named_unexamined; /* Processes whose files could not be listed. */
	int64_t busy_gauges;  /* Those that wanted a reading in the last sweep.
			       */

	bool has_had_watchers;
	int64_t busy_watchers; /* Like the gauges. */

	struct index symbol_copies; /* For symbol_copy.c. */
	/* A bit for each runtime. */
	uint32_t told_of_no_stacks;
	uint32_t told_of_no_garbage;
	bool told_of_forks;
	bool told_of_crowd;
	bool told_of_no_sampling;
	bool told_of_no_ticks;
	bool told_of_moved_code;
};

/* instance_table.c */
struct subject *subject_find(const struct instance_table *table,
			     const struct process_key *key);
/* Brings its probes and instances in line with its files and its title. */
void subject_update(struct subject *subject);
struct instance *subject_instance(const struct subject *subject,
				  uint32_t runtime);
/* Its instance of that runtime, which is made if need be. NULL if there is none
 * and can be none. */
struct instance *subject_observe(struct subject *subject, uint32_t runtime,
				 struct file *file, int64_t since);
/* One of its mappings of that file. All zeroes if it has none any more. */
struct mapping_record subject_mapping_of(const struct subject *subject,
					 const struct file *file);
void subject_free(struct subject *subject);

/* announce.c */
void subject_announce(struct subject *subject, struct instance *instance);
/* For --stacks. The symbols must be there by the instance's first pause, so the
 * start of a run waits for them. */
void subject_fetch_symbols(struct subject *subject, struct instance *instance);

/* obstacles.c */
/* Whether probes on the file itself would miss what this process runs. */
bool has_moved_from_file_probes(const struct mapped_file *mapped);
/* Whether that file's runtime is to be sampled in it, and not probed. */
bool subject_samples(const struct subject *subject,
		     const struct mapped_file *mapped);
/* Says why it is not traced, if that is news. */
void obstacles_tell(struct subject *subject);

/* records.c */
void records_on_pause(void *context, const struct record_header *header);

/* process_probes.c */
/* Sets about giving it the file's probes. Returns since when it has had them,
 * or 0. */
int64_t process_probes_ensure(struct subject *subject,
			      const struct mapped_file *mapped);
void process_probes_inherit(struct subject *child, struct subject *parent,
			    const struct fork *fork);
/* Those of a process that has ended, or of a file that is being let go. */
void process_probes_drop_stale(struct subject *subject);
const char *process_probes_obstacle(const struct subject *subject,
				    const struct file *file);
bool process_probes_are_placing(const struct subject *subject);
bool process_probes_await_start(const struct subject *subject);
/* Since when it has had that file's probes, or 0. */
int64_t process_probes_since(const struct subject *subject,
			     const struct file *file);
void process_probes_recheck(struct subject *subject);

/* poll.c */
void poll_if_due(struct subject *subject, struct instance *instance);
/* Reports what the handlers have counted, without the target's memory. */
void poll_state(struct subject *subject, struct instance *instance,
		const struct instance_state *state, int64_t now);

/* auditor.c */
/* Begins to audit an instance that has been announced, if its file has a count.
 */
void auditor_start(struct subject *subject, struct instance *instance);
/* Reads the count of each process that may have collected since its last
 * reading. */
void auditors_read_if_due(struct instance_table *table);
/* Reports the last of it, before the instance closes. The state is NULL if no
 * probe was ever hit. */
void auditor_end(struct auditor *auditor, const struct instance_state *state);
void auditor_free(struct auditor *auditor);

/* cost.c */
/* Warns if a hot runtime's probes take too much of its CPU time. */
void cost_watch(struct instance *instance, uint64_t hits);
/* Says so if removing all the probes will take long. */
void cost_tell_of_removal(const struct instance_table *table);
/* Suggests --probe-files, once, if that many processes make a hit dear. */
void cost_watch_crowd(struct instance_table *table, struct file *file);
