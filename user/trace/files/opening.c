/* Opens a file through a process that maps it, and has it analysed. */
#include <errno.h>

#include "trace/files/file.h"
#include "trace/kernel/diagnose.h"

#define MAX_TIMES_GONE 3

struct opening {
	struct job job;
	struct file *file;
	const struct file_table_setup *setup;
	uint32_t tid;
	struct mapping_record mapping;
	struct file_stamp analysed; /* Zeroes if there is no analysis. */

	enum open_result result;
	struct open_file open;
	struct analysis *analysis; /* NULL if the file's own still holds. */
	struct problem problem;
};

static void run_opening(struct job *job)
{
	struct opening *opening = CONTAINER_OF(job, struct opening, job);
	const struct file_table_setup *setup = opening->setup;
	const struct open_file *open = &opening->open;

	opening->result =
		open_file_of(setup->kernel, opening->tid, &opening->mapping,
			     &opening->open, &opening->problem);
	/* A replaced library is no news unless it holds a runtime. */
	if ((opening->result != OPEN_OK && opening->result != OPEN_REPLACED) ||
	    stamps_are_equal(&open->stamp, &opening->analysed))
		return;
	opening->analysis = xcalloc(1, sizeof(*opening->analysis));
	if (!head_start_take(setup->head_start, open->fd, opening->analysis))
		analyser_ask(setup->analyser, open->fd, open->stamp.size,
			     &setup->wanted, opening->analysis);
}

/* Each time that a mapping is gone, its process is looked at again. One that
 * keeps showing it must be hidden from us in /proc. */
static void give_up_if_always_gone(struct opening *opening)
{
	struct file *file = opening->file;
	bool again = opening->result == OPEN_GONE &&
		     file->gone_through == opening->tid;

	file->times_gone = again ? file->times_gone + 1 : 0;
	file->gone_through = opening->tid;
	if (file->times_gone >= MAX_TIMES_GONE) {
		opening->result = OPEN_BLOCKED;
		explain_open_failure(EACCES, &opening->problem);
	}
}

/* Only a verdict on a runtime is worth its memory. */
static void keep_analysis(struct opening *opening)
{
	struct file *file = opening->file;
	struct analysis *analysis = opening->analysis;

	free(file->analysis);
	file->analysis = NULL;
	file->stamp = opening->open.stamp;
	file->size = file->stamp.size;
	file->limitations_told = false;
	if (analysis_runtime_name(analysis)) {
		file->analysis = analysis;
		return;
	}
	/* A busy disk or a lack of memory may be to blame for a failure. */
	opening->result = analysis->verdict == VERDICT_FAILED ?
				  OPEN_BLOCKED :
				  OPEN_NOT_REGULAR;
	opening->problem = analysis->reason;
	free(analysis);
}

static void act_on_plan(struct file *file, struct open_file *open)
{
	const struct file_table_setup *setup = &file->table->setup;
	const struct analysis *analysis = file->analysis;

	if (analysis->verdict != VERDICT_ACCEPTED) {
		string_replace(&file->obstacle, analysis->reason.text);
		file_set_state(file, FILE_REFUSED);
	} else if (setup->survey || file->table->closing) {
		file_set_state(file, FILE_TRACEABLE);
	} else if (setup->wanted.sample_hot &&
		   analysis->plan.method != METHOD_SAMPLE &&
		   runtimes[analysis->plan.runtime]->hot) {
		file_set_state(file, FILE_LEFT_OUT);
	} else {
		if (file_wants_file_probes(file)) {
			file->open = *open;
			*open = (struct open_file){ .fd = -1 };
		}
		file_make_live(file);
	}
}

static void opened(struct job *job)
{
	struct opening *opening = CONTAINER_OF(job, struct opening, job);
	struct file *file = opening->file;

	give_up_if_always_gone(opening);
	file->hung = false;
	file->was_being_written = opening->mapping.writers > 0;
	string_replace(&file->obstacle, NULL);
	if (opening->open.path)
		string_replace(&file->path, opening->open.path);
	if (opening->analysis)
		keep_analysis(opening);
	if (opening->result == OPEN_OK) {
		act_on_plan(file, &opening->open);
	} else if (opening->result == OPEN_GONE) {
		file_set_state(file, FILE_IDLE);
	} else if (opening->result == OPEN_NOT_REGULAR) {
		string_replace(&file->path, NULL);
		file_set_state(file, FILE_NO_RUNTIME);
	} else {
		file_block(file, &opening->problem);
	}
	open_file_close_later(&opening->open, opening->setup->workers,
			      job->owner);
	free(opening);
}

static void opening_hangs(struct job *job)
{
	struct file *file = CONTAINER_OF(job, struct opening, job)->file;

	file->hung = true;
	string_replace(&file->obstacle,
		       "its file system does not answer; it will be traced if "
		       "that changes");
	file_set_state(file, FILE_OPENING);
}

void file_begin_opening(struct file *file, const struct mapping_record *mapping,
			uint32_t tid)
{
	struct opening *opening = xcalloc(1, sizeof(*opening));

	*opening = (struct opening){
		.job = { .owner = file->owner,
			 .run = run_opening,
			 .late = opening_hangs,
			 .done = opened },
		.file = file,
		.setup = &file->table->setup,
		.tid = tid,
		.mapping = *mapping,
	};
	if (file->analysis)
		opening->analysed = file->stamp;
	file->state = FILE_OPENING;
	file->size = mapping->size;
	file->changed = mapping->changed;
	workers_submit(opening->setup->workers, &opening->job);
}
