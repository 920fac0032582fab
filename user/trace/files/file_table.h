/* Every file of code that processes in scope map. Each is analysed once, and
 * its plan is remembered by the file's identity. While a process uses it, the
 * plan has a slot in the kernel. The table keeps a file open only under
 * --probe-files, where it also owns the probes. */
#pragma once

#include "trace/files/head_start.h"
#include "trace/files/open_file.h"
#include "trace/kernel/probes.h"

#define FILES_PER_USER 256

enum file_state {
	FILE_IDLE, /* It is opened when it is next seen in a process. */
	FILE_OPENING,
	FILE_NO_RUNTIME,
	FILE_REFUSED,
	FILE_BLOCKED,	/* It will be tried again. */
	FILE_TRACEABLE, /* It has a plan but no slot: unused, or in a survey. */
	FILE_LEFT_OUT,	/* Its probes are hot, and it is not sampled. */
	FILE_LIVE,	/* Its plan has a slot. */
	FILE_CLOSING,	/* Its probes are being removed. */
};

struct file_table_setup {
	struct kernel *kernel;
	struct prober *prober;
	struct workers *workers;
	const struct analyser *analyser;
	struct head_start *head_start;
	struct analysis_request wanted;
	bool probe_files;
	bool survey; /* Analyse, but give no slots. */
};

struct file_table;
struct file;

struct file_table *file_table_new(const struct file_table_setup *setup);
/* Begins to let go of every file, and opens no more. */
void file_table_close(struct file_table *table);
void file_table_free(struct file_table *table);

/* The mapped file, with a use added; it is opened if that is due. NULL if it is
 * known to hold no runtime. */
struct file *file_table_use_mapped(struct file_table *table,
				   const struct mapping_record *mapping,
				   uint32_t tid, uint32_t uid);
/* The file whose plan has, or just had, that slot; or NULL. Adds no use. */
struct file *file_table_with_slot(const struct file_table *table, uint32_t slot,
				  uint32_t runtime);
/* The next used file whose state has changed, with a use added; or NULL. */
struct file *file_table_take_changed(struct file_table *table);
bool file_table_has_had(const struct file_table *table, uint32_t runtime);
void file_table_check_leases(struct file_table *table);
/* Call this now and then: it lets go of unused files, and forgets old ones. */
void file_table_tidy(struct file_table *table);

struct file *file_use(struct file *file);
void file_end_use(struct file *file);
/* A use that also keeps a live file's plan and slot as they are. Probes in a
 * process hold one, and so does a job that places them. */
struct file *file_pin(struct file *file);
void file_unpin(struct file *file);
/* Says that the file is no longer the one that was analysed. Once its probes
 * are gone, it is analysed again. */
void file_invalidate(struct file *file);

enum file_state file_state(const struct file *file);
/* Whether opening it is past the deadline. */
bool file_hangs(const struct file *file);
/* NULL unless the file is known to hold one of the table of runtimes. */
const struct plan *file_plan(const struct file *file);
/* The same for that runtime's name, but this knows untraceable ones too. */
const char *file_runtime_name(const struct file *file);
const char *file_path(const struct file *file);
/* Why it is refused, is blocked or hangs; or NULL. */
const char *file_obstacle(const struct file *file);
const struct file_stamp *file_stamp(const struct file *file);
uint32_t file_slot(const struct file *file);
/* Since when the probes have been on the file itself; 0 if they are not. */
int64_t file_probed_since(const struct file *file);
/* Whether --probe-files would put them there. */
bool plan_suits_file_probes(const struct plan *plan);

/* What the layers above keep for each file. */
struct file_notes {
	int times_named;
	int cost_warnings;
	int audit_warnings;
	uint32_t warned_checks;
	int wanting; /* Processes that have its probes, or wait for them. */
	int linked;  /* Processes that have its probes as links. */
	int joined;  /* Those that have them through a trace event. */
};

struct file_notes *file_notes(struct file *file);
