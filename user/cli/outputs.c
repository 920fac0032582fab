#include "cli/outputs.h"

#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "output/rows/csv.h"
#include "output/io/csv_file.h"
#include "output/io/atomic_file.h"
#include "output/rows/json.h"

#define TRIM_AFTER_PROCESSES 16

static struct stream *add_stream(struct outputs *outputs,
				 const struct stream_target *target)
{
	struct stream *stream = stream_new(target);

	VECTOR_PUSH(&outputs->streams, stream);
	return stream;
}

static struct stream *add_standard_output(struct outputs *outputs)
{
	return add_stream(outputs,
			  &(struct stream_target){ .fd = STDOUT_FILENO,
						   .name = "standard output" });
}

static struct stream *open_csv(struct outputs *outputs,
			       const struct options *options, const char *path,
			       const char *header, stream_opener_fn *opener,
			       struct problem *problem)
{
	struct stream_target target = { STDOUT_FILENO, "standard output",
					header, NULL, NULL };

	if (!is_standard_output(path)) {
		if (sudo_user_enter(&options->sudo_user, problem))
			return NULL;
		target = (struct stream_target){ opener(path, header, problem),
						 path, header, csv_file_append,
						 &options->sudo_user };
		sudo_user_leave(&options->sudo_user);
	}
	return target.fd < 0 ? NULL : add_stream(outputs, &target);
}

/* Returns the columns for --csv. A file that an earlier release began goes on
 * in that release's columns. Any failure is left for open_csv to report. */
static const struct row_layout *layout_to_append(const struct options *options)
{
	const struct row_layout *layout;
	struct problem problem;

	if (is_standard_output(options->csv_path) ||
	    sudo_user_enter(&options->sudo_user, &problem))
		return &snapshot_layout;
	layout = csv_layout_of_file(options->csv_path,
				    released_snapshot_layouts);
	sudo_user_leave(&options->sudo_user);
	return layout ? layout : &snapshot_layout;
}

/* A restart goes on in the same file, so that no number of restarts can push an
 * incident out. A file in another release's columns is rotated instead. */
static int prepare_rotation(struct outputs *outputs,
			    const struct options *options,
			    struct problem *problem)
{
	const char *path = options->record_path;
	struct stat status = { .st_mode = S_IFREG };
	int result = 0;

	if (sudo_user_enter(&options->sudo_user, problem))
		return -1;
	if (!lstat(path, &status) && !S_ISREG(status.st_mode))
		result = FAIL(problem,
			      "--rotate needs a regular file, and %s is a link "
			      "or a special file; "
			      "give -w another path",
			      path);
	else if (csv_file_has_header(path, outputs->event_header.data))
		outputs->rotation.bytes_at_start = status.st_size;
	else if (status.st_size)
		result = csv_file_rotate(path, options->keep, problem);
	sudo_user_leave(&options->sudo_user);
	outputs->rotation.bytes = options->rotate_bytes;
	outputs->rotation.keep = options->keep;
	return result;
}

static int open_recording(struct outputs *outputs,
			  const struct options *options,
			  struct problem *problem)
{
	bool rotates = options->rotate_bytes;
	struct stream *stream;
	struct sink *sink;

	csv_add_header(&outputs->event_header, &event_layout);
	if (rotates && prepare_rotation(outputs, options, problem))
		return -1;
	stream =
		open_csv(outputs, options, options->record_path,
			 outputs->event_header.data,
			 rotates ? csv_file_append : csv_file_replace, problem);
	if (!stream)
		return -1;
	sink = recording_sink_new(stream, csv_add_row, options->min_pause_ns);
	VECTOR_PUSH(&outputs->sinks, sink);
	outputs->rotation.sink = rotates ? sink : NULL;
	return 0;
}

/* The recording is opened last, because that moves the previous one aside. */
static int open_files(struct outputs *outputs, const struct options *options,
		      struct problem *problem)
{
	struct stream *stream;

	if (options->csv_path) {
		const struct row_layout *layout = layout_to_append(options);

		csv_add_header(&outputs->snapshot_header, layout);
		stream = open_csv(outputs, options, options->csv_path,
				  outputs->snapshot_header.data,
				  csv_file_append, problem);
		if (!stream)
			return -1;
		VECTOR_PUSH(&outputs->sinks,
			    snapshot_sink_new(stream, csv_add_row, layout));
	}
	if (!options->record_path)
		return 0;
	if (is_same_file(options->csv_path, options->record_path))
		return FAIL(problem,
			    "--csv and --record both name %s; give each a file "
			    "of its own",
			    options->record_path);
	return open_recording(outputs, options, problem);
}

static void add_display(struct outputs *outputs, const struct options *options)
{
	bool output_is_taken = options->tracer.command ||
			       is_standard_output(options->csv_path) ||
			       is_standard_output(options->record_path);
	struct stream *stream = outputs->errors;

	if (options->quiet && !options->each && !options->json)
		return;
	if (!output_is_taken)
		stream = add_standard_output(outputs);
	if (options->each)
		VECTOR_PUSH(
			&outputs->sinks,
			options->json ?
				recording_sink_new(stream, json_add_row,
						   options->min_pause_ns) :
				each_sink_new(stream, options->min_pause_ns));
	else
		VECTOR_PUSH(&outputs->sinks,
			    options->json ?
				    snapshot_sink_new(stream, json_add_row,
						      &snapshot_layout) :
				    table_sink_new(stream));
	if (!options->quiet)
		VECTOR_PUSH(&outputs->sinks,
			    options->json ? summary_rows_sink_new(
						    stream, json_add_row) :
					    summary_sink_new(stream));
}

bool messages_share_the_terminal(void)
{
	struct stat output, errors;

	return !fstat(STDOUT_FILENO, &output) &&
	       !fstat(STDERR_FILENO, &errors) && isatty(STDERR_FILENO) &&
	       output.st_rdev == errors.st_rdev;
}

/* One queue keeps the view, the messages and the summary in that order. */
static int add_screen(struct outputs *outputs, struct problem *problem)
{
	VECTOR_FOREACH(stream, &outputs->streams)
		if (isatty(stream_fd(*stream)))
			return FAIL(problem,
				    "top cannot save to %s, which is a "
				    "terminal; give a file",
				    stream_name(*stream));
	outputs->screen = messages_share_the_terminal() ?
				  outputs->errors :
				  add_standard_output(outputs);
	VECTOR_PUSH(&outputs->sinks, summary_sink_new(outputs->screen));
	return 0;
}

void outputs_await_readers(const struct options *options)
{
	const char *paths[] = { options->csv_path, options->record_path };
	struct problem problem;
	struct stat status;

	/* outputs_open reports this failure, if there is a file to open. */
	if (sudo_user_enter(&options->sudo_user, &problem))
		return;
	for (size_t i = 0; i < ARRAY_SIZE(paths); i++)
		if (paths[i] && !is_standard_output(paths[i]) &&
		    !stat(paths[i], &status) && S_ISFIFO(status.st_mode) &&
		    open(paths[i], O_WRONLY | O_CLOEXEC) < 0)
			log_verbose("cannot open %s: %s", paths[i],
				    strerror(errno));
	sudo_user_leave(&options->sudo_user);
}

int outputs_open(struct outputs *outputs, const struct options *options,
		 struct problem *problem)
{
	memset(outputs, 0, sizeof(*outputs));
	aggregate_init(&outputs->aggregate);
	outputs->errors = stream_new(&(struct stream_target){
		.fd = STDERR_FILENO, .name = "standard error" });
	if (open_files(outputs, options, problem))
		return -1;
	outputs->began = clock_monotonic();
	if (options->full_screen)
		return add_screen(outputs, problem);
	add_display(outputs, options);
	return 0;
}

static void queue_message(void *stream, const char *line, size_t length)
{
	stream_post(stream, line, length);
}

void outputs_begin(struct outputs *outputs)
{
	log_set_writer(queue_message, outputs->errors);
}

int outputs_close(struct outputs *outputs, impatient_fn *impatient)
{
	int result = 0;

	VECTOR_FOREACH(stream, &outputs->streams)
		result |= stream_close(*stream, impatient);
	stream_tell_losses(outputs->errors);
	log_set_writer(NULL, NULL);
	result |= stream_close(outputs->errors, impatient);
	VECTOR_FOREACH(sink, &outputs->sinks) {
		if ((*sink)->release)
			(*sink)->release(*sink);
		free(*sink);
	}
	VECTOR_FREE(&outputs->sinks);
	VECTOR_FREE(&outputs->streams);
	/* A writer that is stuck may still need its header. */
	if (!result) {
		text_free(&outputs->snapshot_header);
		text_free(&outputs->event_header);
	}
	aggregate_free(&outputs->aggregate);
	return result;
}

void outputs_add(struct outputs *outputs, const struct gc_event *event)
{
	aggregate_add(&outputs->aggregate, event);
	VECTOR_FOREACH(sink, &outputs->sinks)
		if ((*sink)->event)
			(*sink)->event(*sink, event);
}

static void flush_stream(struct stream *stream)
{
	/* A stall is over once its backlog is written, and is then told of. */
	if (stream_idle(stream))
		stream_tell_losses(stream);
	stream_flush(stream);
}

static void flush_streams(struct outputs *outputs)
{
	VECTOR_FOREACH(stream, &outputs->streams)
		flush_stream(*stream);
	flush_stream(outputs->errors);
}

static struct interval_end interval_end_now(const struct outputs *outputs)
{
	int64_t clock = clock_monotonic();

	return (struct interval_end){
		.aggregate = &outputs->aggregate,
		.processes = &outputs->aggregate.current,
		.time = clock + clock_wall_offset(CLOCK_MONOTONIC),
		.clock = clock,
		.run_ns = clock - outputs->began,
		.is_last = outputs->run_has_ended,
	};
}

static void forget_process(void *context, const struct process *process)
{
	struct outputs *outputs = context;
	struct interval_end end = interval_end_now(outputs);

	outputs->forgotten++;
	VECTOR_FOREACH(sink, &outputs->sinks)
		if ((*sink)->forget)
			(*sink)->forget(*sink, process, &end);
}

static void end_interval(struct outputs *outputs,
			 const struct interval_end *end)
{
	aggregate_end_interval(&outputs->aggregate, end->clock);
	VECTOR_FOREACH(sink, &outputs->sinks)
		if ((*sink)->interval)
			(*sink)->interval(*sink, end);
	aggregate_next_interval(&outputs->aggregate, forget_process, outputs);
}

/* Otherwise a long interval would keep every process that ended in it. */
static void end_interval_of_detached(struct outputs *outputs)
{
	struct interval_end end = interval_end_now(outputs);
	struct process_list detached;

	aggregate_take_detached(&outputs->aggregate, &detached);
	end.processes = &detached;
	VECTOR_FOREACH(sink, &outputs->sinks)
		if ((*sink)->early_interval)
			(*sink)->early_interval(*sink, &end);
	aggregate_retire(&outputs->aggregate, &detached, forget_process,
			 outputs);
}

/* Processes that have gone leave holes in the heap, and buffers that grew to
 * hold their rows. Call it with every stream flushed. */
static void give_memory_back(struct outputs *outputs)
{
	outputs->forgotten = 0;
	VECTOR_FOREACH(stream, &outputs->streams)
		text_free(stream_text(*stream));
	text_free(stream_text(outputs->errors));
	malloc_trim(0);
}

static void reopen(struct outputs *outputs, struct sink *sink, int keep)
{
	struct interval_end now = interval_end_now(outputs);
	struct text introduction = { 0 };

	if (sink->introduce)
		sink->introduce(sink, &now, &introduction);
	stream_reopen(sink->stream, &introduction, keep);
	text_free(&introduction);
}

static void rotate_if_due(struct outputs *outputs)
{
	struct rotation *rotation = &outputs->rotation;

	if (!rotation->sink ||
	    rotation->bytes_at_start + stream_bytes_since_rotation(
					       rotation->sink->stream) <
		    rotation->bytes)
		return;
	reopen(outputs, rotation->sink, rotation->keep);
	rotation->bytes_at_start = 0;
}

void outputs_flush(struct outputs *outputs)
{
	if (outputs->aggregate.detached_count >= AGGREGATE_DETACHED_KEPT)
		end_interval_of_detached(outputs);
	flush_streams(outputs);
	rotate_if_due(outputs);
	if (outputs->forgotten >= TRIM_AFTER_PROCESSES)
		give_memory_back(outputs);
}

void outputs_end_interval(struct outputs *outputs)
{
	struct interval_end end = interval_end_now(outputs);

	end_interval(outputs, &end);
	outputs_flush(outputs);
}

void outputs_end_run(struct outputs *outputs, bool with_summary)
{
	struct interval_end end;

	outputs->run_has_ended = true;
	end = interval_end_now(outputs);
	end_interval(outputs, &end);
	VECTOR_FOREACH(sink, &outputs->sinks)
		if ((*sink)->summary && with_summary)
			(*sink)->summary(*sink, &end);
	flush_streams(outputs);
}

void outputs_reopen(struct outputs *outputs)
{
	VECTOR_FOREACH(sink, &outputs->sinks)
		if ((*sink)->stream)
			reopen(outputs, *sink, 0);
}

bool outputs_are_gone(struct outputs *outputs)
{
	const struct stream *unread = NULL;
	size_t broken = 0;

	VECTOR_FOREACH(stream, &outputs->streams) {
		broken += stream_error(*stream) != 0;
		if (stream_error(*stream) == EPIPE)
			unread = *stream;
	}
	if (unread && broken < outputs->streams.count &&
	    !outputs->told_of_loss) {
		log_line("nothing reads %s any more; the other outputs go on",
			 stream_name(unread));
		outputs->told_of_loss = true;
	}
	return broken && broken == outputs->streams.count;
}
