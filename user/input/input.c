#include "input/input.h"

#include <inttypes.h>
#include <sys/stat.h>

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

static int read_window(const struct input_request *request,
		       struct window window, struct report *report,
		       struct problem *problem)
{
	struct opened *files = xcalloc(request->path_count, sizeof(*files));
	struct process_index index;
	size_t opened = 0;
	int result = 0;

	*report = (struct report){ .names = names_pool_new() };
	process_index_init(&index, request, window, report);
	for (; opened < request->path_count && !result; opened++)
		result = open_next(files, opened, request->paths[opened],
				   report->names, problem);
	if (!result)
		result = read_files(files, &index, problem);
	process_index_finish(&index);
	while (opened--) {
		table_free(&files[opened].table);
		lines_close(&files[opened].lines);
	}
	free(files);
	return result;
}

static void discard_message(void *context, const char *line, size_t length)
{
	(void)context;
	(void)line;
	(void)length;
}

/* Reads the files once beforehand. The real reading repeats any message. */
static int find_span(const struct input_request *request,
		     const struct when *when, struct window *span,
		     struct problem *problem)
{
	struct input_request everything = {
		request->paths, request->path_count, NULL, { .redact = false }
	};
	struct report report;
	struct stat status;
	int result;

	for (size_t i = 0; i < request->path_count; i++)
		if (!strcmp(request->paths[i], "-") ||
		    (!stat(request->paths[i], &status) &&
		     !S_ISREG(status.st_mode)))
			return FAIL(problem,
				    "to place '%s', gctrace must read its "
				    "input twice, which a pipe does not allow; "
				    "give a file, or a date and a time",
				    when->given);
	log_set_writer(discard_message, NULL);
	result = read_window(&everything, ALL_TIME, &report, problem);
	log_set_writer(NULL, NULL);
	*span = (struct window){ report.first_time, report.last_time };
	report_free(&report);
	return result;
}

static int find_window(const struct input_request *request,
		       struct window *window, struct problem *problem)
{
	const struct when *since = &request->choice.since,
			  *until = &request->choice.until;
	const struct when *relative = when_needs_span(since) ? since : until;
	struct window span = { 0 };

	*window = ALL_TIME;
	if ((when_needs_span(relative) &&
	     find_span(request, relative, &span, problem)) ||
	    when_resolve(since, span, &window->since, problem) ||
	    when_resolve(until, span, &window->until, problem))
		return -1;
	if (window->since >= window->until)
		return FAIL(problem,
			    "--since %s is not before --until %s; swap them",
			    since->given, until->given);
	return 0;
}

static bool is_on_the_clock(const struct when *when)
{
	return when->kind == WHEN_MOMENT || when->kind == WHEN_TIME_OF_DAY;
}

static int check_choice(const struct input_choice *choice,
			const struct report *report, struct problem *problem)
{
	const struct process local = { 0 };

	VECTOR_FOREACH(source, &report->sources)
		if (source->kind == SOURCE_LOG &&
		    (is_on_the_clock(&choice->since) ||
		     is_on_the_clock(&choice->until)))
			return FAIL(
				problem,
				"%s is a log, whose times have no year and no "
				"zone; count from its end, as in --since -10m",
				source->name);
	if (report->processes.count)
		return 0;
	if (report->outside.count)
		return FAIL(problem,
			    "nothing was traced in that window; the input "
			    "covers %s to %s",
			    process_time_label(&local, report->first_time).text,
			    process_time_label(&local, report->last_time).text);
	if (choice->runtimes || filter_is_set(&choice->filter))
		return FAIL(problem, "no process passes the filters; a report "
				     "without them lists all");
	if (choice->pids.count)
		return FAIL(problem,
			    "no process has pid %" PRIu32
			    "; a report without -p lists them",
			    choice->pids.items[0]);
	return 0;
}

int input_read(const struct input_request *request, struct report *report,
	       struct problem *problem)
{
	struct window window;

	*report = (struct report){ 0 };
	if (find_window(request, &window, problem) ||
	    read_window(request, window, report, problem) ||
	    check_choice(&request->choice, report, problem))
		return -1;
	warn_of_audits(report);
	return 0;
}

void report_free(struct report *report)
{
	pools_free(&report->pools);
	VECTOR_FOREACH(process, &report->outside)
		process_free(*process);
	VECTOR_FREE(&report->outside);
	VECTOR_FOREACH(process, &report->processes)
		process_free(*process);
	VECTOR_FREE(&report->processes);
	VECTOR_FREE(&report->sources);
	names_pool_free(report->names);
}
