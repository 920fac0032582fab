/* The processes in scope, and which of their files may hold a runtime. The
 * table learns of them from the ring of forks, execs and exits, and from a scan
 * of all processes that mends what the ring lost. It queues what has changed.
 */
#pragma once

#include "model/filter.h"
#include "trace/files/file_table.h"

struct mapped_file {
	struct file *file;
	/* One of its mappings. It is executable unless the code has moved. */
	struct mapping_record mapping;
	/* The offsets in the file whose place other code has taken, if any. */
	uint64_t moved_from;
	uint64_t moved_to;
};

/* One process, from one exec to the next. Only the table changes it. */
struct target {
	struct process_key key;
	uint32_t tid; /* A live thread: the first, unless that has exited. */
	uint32_t uid;
	bool is_root;	    /* Named by -p, or the command. */
	bool is_early;	    /* It was there before tracing began. */
	bool began_by_exec; /* While gctrace watched. */
	bool ended_by_exec;
	int64_t started; /* Since 1970. */
	int64_t born;  /* When this program began in it; 0 if before gctrace. */
	int64_t ended; /* 0 while it runs. */
	char *command;
	char *cgroups;
	/* These three are origin.c's. */
	struct attributes attributes;
	uint32_t parent;
	char *master_command;
	char *obstacle; /* Why it could not be examined, or NULL. */
	int64_t rss_bytes;
	/* The process's CPU time at `born` and at `ended`, or UNKNOWN. */
	int64_t cpu_at_birth;
	int64_t cpu_at_end;
	int wait_status; /* As waitpid() gives it; 0 unless its exit was seen.
			  */
	bool was_oom_killed;
	/* A runtime's own count of collections, where BPF could read it. */
	struct count_taken count_at_fork;
	struct count_taken count_at_exit;
	/* Empty for a process that the filters leave out. */
	VECTOR(struct mapped_file) files;
};

struct fork {
	const struct target *parent;
	const struct target *child;
	bool has_perf_events;
	bool is_vfork;
};

struct process_table_setup {
	struct event_base *base;
	struct kernel *kernel;
	struct workers *workers;
	struct file_table *files;
	bool whole_host;
	struct process_filter filter;
	uint32_t helper_pid;
	/* The ring has records: call process_table_catch_up. */
	void (*woken)(void *context);
	void *context;
};

struct process_table;
struct launch;

struct process_table *process_table_new(const struct process_table_setup *setup,
					struct problem *problem);
void process_table_free(struct process_table *table);
/* Processes that appear from now on are no longer early. The launch, if there
 * is one, is told of each exec. */
void process_table_go_live(struct process_table *table, struct launch *launch);
/* For a helper that has taken the place of the one in the setup. */
void process_table_set_helper_pid(struct process_table *table, uint32_t pid);
/* Ends every target, and learns of no more. */
void process_table_stop(struct process_table *table, int64_t when);

/* Reads the ring of forks, execs and exits. */
void process_table_catch_up(struct process_table *table);
/* Lists every process, and mends whatever the ring lost. */
int process_table_scan(struct process_table *table, struct problem *problem);
/* Words to add when nothing is found, if the host's processes are out of sight;
 * else none. */
const char *process_table_blind_spot(void);
int process_table_add_root(struct process_table *table, uint32_t pid,
			   struct problem *problem);
/* For one that hit a probe although its fork or exec was lost. */
const struct target *process_table_adopt(struct process_table *table,
					 const struct process_key *key,
					 int64_t seen_at);
void process_table_on_file_changed(struct process_table *table,
				   const struct file *file);
/* Call this often: it rereads the titles that are due. */
void process_table_tick(struct process_table *table);

/* Each gives false or NULL when its queue is empty. Take all forks first: a
 * parent that has ended since must still be known then. */
bool process_table_take_fork(struct process_table *table, struct fork *fork);
const struct target *process_table_take_changed(struct process_table *table);
/* Frees an ended target. Both queues must be empty. */
void process_table_release(struct process_table *table,
			   const struct target *target);

const struct target *process_table_find(const struct process_table *table,
					const struct process_key *key);
/* NULL unless a running target has that PID. */
const struct target *process_table_with_pid(const struct process_table *table,
					    uint32_t pid);
/* Walks the running targets: pass NULL for the first. NULL after the last. */
const struct target *process_table_next(const struct process_table *table,
					const struct target *target);
size_t process_table_running(const struct process_table *table);
int process_table_roots_running(const struct process_table *table);

bool target_passes_filters(const struct target *target);
/* Makes it and its forks pass from now on, whatever their titles become. */
void target_keep(const struct target *target);
/* Queues it as changed. */
void target_touch(const struct target *target);
/* Has a worker read what it maps, its title and its cgroups. */
void target_look_at_mappings(const struct target *target);
/* Has its title read again no later than that long after the last time. */
void target_look_again_within(const struct target *target, int64_t ns);
/* Whether a worker is reading about it or one of its files, and does not hang.
 */
bool target_is_being_examined(const struct target *target);
