/* Private to processes/. process_table.c keeps the table, lifecycle.c reads the
 * ring, scan.c lists all processes, and look.c reads about one. */
#pragma once

#include "trace/processes/process_table.h"

/* A command line that is longer than what is kept of it is matched as it is
 * read. */
enum long_command {
	COMMAND_IS_WHOLE,
	LONG_COMMAND_MATCHES,
	LONG_COMMAND_DIFFERS,
};

struct entry {
	struct target target; /* First: the indexes find its key there. */
	struct process_table *table;
	TAILQ_ENTRY(entry) link;
	TAILQ_ENTRY(entry) changed_link;
	bool queued;
	bool kept;
	enum long_command long_command;

	bool looking; /* A worker is reading about it. */
	bool hung;
	bool mappings_stale;
	int64_t looked_at;
	int64_t next_look; /* For a new title. */
	uint64_t code_pages;
	uint64_t cgroup_id;
	int scans_missed; /* -1 once the scan in progress has seen it. */
};

TAILQ_HEAD(entry_list, entry);

struct process_table {
	struct process_table_setup setup;
	struct ring *lifecycle;
	struct launch *launch;
	bool live;
	bool stopping;

	struct index by_key;
	struct index by_pid; /* Those that run. */
	struct entry_list running;
	struct entry_list ended;
	int roots_running;
	int64_t next_look; /* The earliest of any entry's. */

	struct entry_list changed;
	VECTOR(struct fork) forks;
	size_t forks_taken;
};

/* process_table.c */
struct entry *entry_of(const struct target *target);
struct entry *entry_find(const struct process_table *table,
			 const struct process_key *key);
struct entry *entry_with_pid(const struct process_table *table, uint32_t pid);
/* Whether a later program or process has that PID already. */
bool entry_has_successor(const struct process_table *table,
			 const struct process_key *key);
/* Ends the process's previous program, or the PID's previous process. */
struct entry *entry_add(struct process_table *table,
			const struct process_key *key, uint32_t uid,
			int64_t now);
void entry_end(struct entry *entry, int64_t when);
void entry_mark_changed(struct entry *entry);
/* Takes over a use of the file. */
void entry_add_file(struct entry *entry, const struct mapped_file *mapped);
bool entry_has_file_in_state(const struct entry *entry, enum file_state state);
/* Whether what is known of it so far fails a filter. */
bool entry_is_ruled_out(const struct entry *entry);
bool is_our_own(const struct process_table *table, uint32_t pid,
		uint32_t parent);

/* lifecycle.c */
void lifecycle_on_record(void *context, const struct record_header *header);

/* look.c */
/* Has a worker read its title and cgroups and, if asked, what it maps. */
void look_at(struct entry *entry, bool at_mappings);
void look_plan_next(struct entry *entry);
