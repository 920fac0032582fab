/* Private to files/. file_table.c keeps the table and the uses, opening.c
 * analyses a file, and slots.c makes it live and lets it go. */
#pragma once

#include "trace/files/file_table.h"

struct file {
	struct file_key key;
	struct file_table *table;
	TAILQ_ENTRY(file) link;
	enum file_state state;
	bool queued; /* As changed. */
	bool hung;
	bool limitations_told;
	bool was_being_written; /* When it was analysed. */
	int users;
	int pins;
	uint32_t owner; /* Whose limit and queue it counts against. */

	char *path;
	char *obstacle;
	/* Kept for as long as the stamp holds. NULL without a runtime. */
	struct analysis *analysis;
	struct file_stamp stamp;
	uint64_t size; /* These two as its mappings last showed them. */
	uint64_t changed;
	uint32_t gone_through; /* The thread whose mapping went missing. */
	int times_gone;
	int64_t retry_at;

	int slot; /* Of its plan in the kernel, or -1. */
	/* Only for probes on the file itself. */
	struct open_file open;
	struct probes *probes;
	int64_t probed_since;
	int64_t idle_since;

	struct file_notes notes;
};

struct file_table {
	struct file_table_setup setup;
	struct index by_key;
	TAILQ_HEAD(, file) all; /* The longest unseen first. */
	VECTOR(struct file *) changed;
	struct file *by_slot[MAX_PLANS];
	/* The same, but kept after a slot is given back. */
	struct file *last_in_slot[MAX_PLANS];
	uint32_t next_slot;
	uint32_t live_runtimes; /* A bit for each that has ever had a slot. */
	bool closing;
};

/* file_table.c */
void file_set_state(struct file *file, enum file_state state);
void file_block(struct file *file, const struct problem *problem);

/* opening.c */
void file_begin_opening(struct file *file, const struct mapping_record *mapping,
			uint32_t tid);

/* slots.c */
bool file_wants_file_probes(const struct file *file);
/* For a file with an accepted plan. It stays open only for probes of its own.
 */
void file_make_live(struct file *file);
void file_release_if_due(struct file *file);
void file_finish_release(struct file *file);
