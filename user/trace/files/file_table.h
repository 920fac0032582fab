/* Every file of code that traced processes map: each is analysed once, probed
 * while it is in use, and let go when it is not or somebody wants to write
 * it. */
#pragma once

#include "trace/files/open_file.h"
#include "trace/workers.h"

#define FILES_PER_USER 256

enum file_state {
	FILE_IDLE, /* New, or let go. */
	FILE_OPENING,
	FILE_NO_RUNTIME,
	FILE_REFUSED,
	FILE_BLOCKED,	/* It will be tried again. */
	FILE_TRACEABLE, /* As far as a survey goes. */
	FILE_LEFT_OUT,
	FILE_ATTACHED,
	FILE_CLOSING,
};

struct file {
	struct file_key key;
	TAILQ_ENTRY(file) link;
	enum file_state state;
	uint64_t size;
	bool was_being_written; /* When it was analysed. */
	uint32_t gone_through;	/* The thread whose mapping went missing. */
	int times_gone;
	char *reason;	 /* Why it is refused or blocked. */
	bool hung;	 /* Its opening is past the deadline. */
	int times_named; /* For whoever tells the user about it. */
	uint32_t warned_checks;
	int cost_warnings;

	struct held_file held; /* A worker's while it is opening or closing. */
	int slot;	       /* Of its plan in the kernel, or -1. */
	uint32_t owner;
	int users;
	int pins; /* Single processes that have its probes. */
	int64_t idle_since;
	int64_t attached_at;
	int64_t retry_at;
};

struct files_setup {
	struct kernel *kernel;
	struct workers *workers;
	const struct analyst *analyst;
	struct analysis_request wanted;
	bool leave_out_hot;
	bool survey; /* Analyse, but place no probes. */
	/* A file that is in use has changed its state. */
	void (*changed)(void *context, struct file *file);
	void *context;
};

struct files;

struct files *files_new(const struct files_setup *setup);
/* Begins to let go of every file, and opens no more. */
void files_release_all(struct files *files);
void files_free(struct files *files);

/* The mapped file, with a use added; it is opened if that is due. NULL if it is
 * known to hold no runtime. */
struct file *files_use_mapped(struct files *files,
			      const struct mapping_record *mapping,
			      uint32_t tid, uint32_t uid);
/* The file whose probes have, or just had, that plan; or NULL. Adds no use. */
struct file *files_with_plan(const struct files *files, uint32_t slot);
struct file *file_use(struct file *file);
void files_end_use(struct files *files, struct file *file);

/* An attached file stays held, with its lease, for as long as it is pinned. */
struct file *file_pin(struct file *file);
void files_unpin(struct files *files, struct file *file);
/* Places a pinned file's probes in one process. For worker threads. */
int files_probe_in(const struct files *files, const struct file *file,
		   const struct probe_scope *scope, struct probes *probes,
		   struct problem *problem);

bool files_have_probed(const struct files *files, uint32_t runtime);
void files_check_leases(struct files *files);
void files_release_unused(struct files *files);

/* NULL unless the file is known to hold a runtime. */
const struct plan *file_plan(const struct file *file);
const char *file_path(const struct file *file);
