#include "input/input.h"

#include <inttypes.h>
#include <inttypes.h>

#include "input/readers.h"
#include "model/audit.h"

#define AUDITS_NAMED 10

/* Titles and notes above a header are short. A log's first collection may come
 * after any amount of other output. */
#define LAST_LINE_FOR_HEADER 100

struct opened {
	struct lines lines;
	struct table table;
	enum source_kind kind;
};

/* Reads up to the header, or to a log's first collection. */
static int recognise(struct opened *file, struct problem *problem)
{
	struct lines *lines = &file->lines;
	int result;

	while ((result = lines_next(lines, problem)) > 0) {
		file->kind = SOURCE_LOG;
		if (looks_like_ark_line(lines->text))
			return 0;
		result = lines->number <= LAST_LINE_FOR_HEADER ?
				 table_try_header(&file->table) :
				 0;
		file->kind = file->table.kind;
		if (result)
			return result < 0 ? -1 : 0;
	}
	if (result < 0)
		return -1;
	if (!lines->number)
		return FAIL(problem,
			    "%s is empty; give a file that gctrace --record or "
			    "--csv wrote, or an Ark GC log",
			    lines->name);
	return FAIL(problem,
		    "%s has neither the header that gctrace --record or --csv "
		    "writes, nor a line of an Ark GC log; give one of those",
		    lines->name);
}

static int open_next(struct opened *files, size_t next, const char *path,
		     struct names_pool *names, struct problem *problem)
{
	struct opened *file = &files[next];

	table_init(&file->table, &file->lines, names, problem);
	if (lines_open(&file->lines, path, problem))
		return -1;
	for (size_t i = 0; i < next; i++)
		if (files[i].lines.status.st_dev == file->lines.status.st_dev &&
		    files[i].lines.status.st_ino == file->lines.status.st_ino)
			return FAIL(problem,
				    "%s is given twice, and would be counted "
				    "twice; give it once",
				    file->lines.name);
	return recognise(file, problem);
}

static int read_file(struct opened *file, struct process_index *index,
		     struct problem *problem)
{
	int result;

	process_index_begin_source(index, file->lines.name, file->kind);
	result = file->kind == SOURCE_LOG ?
			 read_ark_log(&file->lines, index, problem) :
			 read_saved_rows(&file->table, index);
	process_index_end_source(index);
	return result;
}

/* Snapshots come last, so that a process that has both is told by its
 * recording. */
static int read_files(struct opened *files, struct process_index *index,
		      struct problem *problem)
{
	for (int late = 0; late < 2; late++)
		for (size_t i = 0; i < index->request->path_count; i++)
			if ((files[i].kind == SOURCE_SNAPSHOTS) == late &&
			    read_file(&files[i], index, problem))
				return -1;
	if (index->request->pid != UNKNOWN && !index->report->processes.count)
		return FAIL(problem,
			    "no process has pid %" PRId64
			    "; a report without -p lists them",
			    index->request->pid);
	return 0;
}

/* Not every format of report has a place to say this. */
static void warn_of_audits(const struct report *report)
{
	int count = 0;

	VECTOR_FOREACH(process, &report->processes)
		if (audit_differs(*process) && ++count <= AUDITS_NAMED)
			log_line("pid %" PRId64 ": the audit differs: its "
				 "probes did not count what the runtime did, "
				 "so its figures are wrong",
				 (*process)->pid);
	if (count > AUDITS_NAMED)
		log_line("the audit differs for %d more; `report --format "
			 "json` shows which",
			 count - AUDITS_NAMED);
}

int input_read(const struct input_request *request, struct report *report,
	       struct problem *problem)
{
	struct opened *files = xcalloc(request->path_count, sizeof(*files));
	struct process_index index;
	size_t opened = 0;
	int result = 0;

	*report = (struct report){ .names = names_pool_new() };
	process_index_init(&index, request, report);
	for (; opened < request->path_count && !result; opened++)
		result = open_next(files, opened, request->paths[opened],
				   report->names, problem);
	if (!result)
		result = read_files(files, &index, problem);
	process_index_finish(&index);
	if (!result)
		warn_of_audits(report);
	while (opened--) {
		table_free(&files[opened].table);
		lines_close(&files[opened].lines);
	}
	free(files);
	return result;
}

void report_free(struct report *report)
{
	VECTOR_FOREACH(process, &report->processes)
		process_free(*process);
	VECTOR_FREE(&report->processes);
	pools_free(&report->pools);
	VECTOR_FREE(&report->sources);
	names_pool_free(report->names);
}
