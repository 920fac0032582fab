/* What each sink does while nothing reads its stream, and what it keeps of
 * processes that have ended. */
#include "unit.h"

#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/outputs.h"
#include "events.h"
#include "output/rows/csv.h"
#include "output/top/history.h"

/* Outputs with one stream: a pipe that is read only when a test says so. */
struct rig {
	struct outputs outputs;
	struct stream *stream;
	int reader;
	struct text rows;
	struct text messages;
};

static void keep_message(void *messages, const char *line, size_t length)
{
	text_add_bytes(messages, line, length);
}

static void rig_open(struct rig *rig)
{
	int ends[2];

	assert_int_equal(pipe(ends), 0);
	*rig = (struct rig){ .reader = ends[0] };
	rig->stream = stream_new(
		&(struct stream_target){ .fd = ends[1], .name = "a pipe" });
	aggregate_init(&rig->outputs.aggregate);
	rig->outputs.errors = stream_new(&(struct stream_target){
		.fd = STDERR_FILENO, .name = "standard error" });
	VECTOR_PUSH(&rig->outputs.streams, rig->stream);
	log_set_writer(keep_message, &rig->messages);
}

/* Queues empty lines until the stream reaches that state. */
static void fill_until(struct rig *rig, bool (*state)(const struct stream *))
{
	static char lines[MIB];

	memset(lines, '\n', sizeof(lines));
	while (!state(rig->stream))
		stream_post(rig->stream, lines, sizeof(lines));
}

/* Reads all that is queued, and keeps what is not filler. */
static void catch_up(struct rig *rig)
{
	const char mark[] = "\a";
	char block[64 * KIB], last = '\n';

	stream_post(rig->stream, mark, strlen(mark));
	while (last != *mark) {
		ssize_t length = read(rig->reader, block, sizeof(block));

		assert_true(length > 0);
		for (ssize_t i = 0; i < length; last = block[i++])
			if (block[i] != *mark &&
			    (block[i] != '\n' || last != '\n'))
				text_add_char(&rig->rows, block[i]);
	}
	while (!stream_idle(rig->stream))
		sleep_for(MILLISECOND);
	outputs_flush(&rig->outputs);
}

/* Returns what outputs_close does. */
static int rig_close(struct rig *rig)
{
	int result = outputs_close(&rig->outputs, NULL);

	close(rig->reader);
	text_free(&rig->rows);
	text_free(&rig->messages);
	return result;
}

static void mark(struct rig *rig, enum event_kind kind, struct process *process)
{
	struct gc_event event = gc_event_new(kind, process, 0, 0);

	outputs_add(&rig->outputs, &event);
}

static void add_pause(struct rig *rig, struct process *process, int64_t ns)
{
	struct gc_event pause = example_pause(process, "0", ns);

	outputs_add(&rig->outputs, &pause);
}

static struct process *start_process(struct rig *rig, int64_t pid)
{
	struct process *process = example_process(pid);

	mark(rig, EVENT_ATTACH, process);
	return process;
}

/* Each pauses once, for as many nanoseconds as its pid. */
static void run_short_processes(struct rig *rig, int64_t first, int64_t count)
{
	for (int64_t pid = first; pid < first + count; pid++) {
		struct process *process = start_process(rig, pid);

		add_pause(rig, process, pid);
		mark(rig, EVENT_DETACH, process);
		outputs_flush(&rig->outputs);
	}
}

static int occurrences(const struct text *text, const char *part)
{
	int count = 0;

	for (const char *at = text_string(text); (at = strstr(at, part)); at++)
		count++;
	return count;
}

TEST(snapshots_that_wait_become_one_longer_interval)
{
	struct process *process;
	struct rig rig;

	rig_open(&rig);
	VECTOR_PUSH(
		&rig.outputs.sinks,
		snapshot_sink_new(rig.stream, csv_add_row, &snapshot_layout));
	process = start_process(&rig, 7);
	fill_until(&rig, stream_congested);
	for (int interval = 0; interval < 5; interval++) {
		add_pause(&rig, process, 100);
		outputs_end_interval(&rig.outputs);
		assert_int_equal(period_paused_ns(&process->interval), 0);
	}
	run_short_processes(&rig, 8, 1);
	outputs_end_interval(&rig.outputs);
	catch_up(&rig);
	outputs_end_interval(&rig.outputs);
	catch_up(&rig);

	assert_int_equal(occurrences(&rig.rows, "\n"), 2);
	assert_contains(rig.rows.data, ",7,python,0,5,5,500,");
	assert_contains(rig.rows.data, ",8,python,0,1,1,8,");
	assert_int_equal(rig_close(&rig), 0);
}

TEST(a_full_stream_drops_and_counts_the_snapshots_of_ended_processes)
{
	struct rig rig;

	rig_open(&rig);
	VECTOR_PUSH(
		&rig.outputs.sinks,
		snapshot_sink_new(rig.stream, csv_add_row, &snapshot_layout));
	fill_until(&rig, stream_full);
	run_short_processes(&rig, 100, 1009);
	outputs_end_interval(&rig.outputs);
	add_pause(&rig, start_process(&rig, 7), 100);
	outputs_end_run(&rig.outputs, true);
	catch_up(&rig);

	assert_int_equal(occurrences(&rig.rows, "\n"), 1);
	assert_contains(rig.rows.data, ",7,python,0,1,1,100,");
	assert_int_equal(occurrences(&rig.messages, "\n"), 2);
	assert_contains(rig.messages.data, "read it faster");
	assert_contains(rig.messages.data, "a pipe lacks 1009 rows");
	assert_int_equal(rig_close(&rig), -1);
}

static void add_samples(struct rig *rig, struct process *process, int count)
{
	static const struct counter_def def = { .name = "n" };
	struct gc_event sample = gc_event_new(EVENT_SAMPLE, process, 0, 0);

	sample.counters = &(struct counter){ &def, 1 };
	sample.counter_count = 1;
	while (count--)
		outputs_add(&rig->outputs, &sample);
}

TEST(a_full_recording_has_all_of_a_process_or_nothing)
{
	struct process *earlier, *later;
	struct rig rig;

	rig_open(&rig);
	VECTOR_PUSH(&rig.outputs.sinks,
		    recording_sink_new(rig.stream, csv_add_row, 0));
	earlier = start_process(&rig, 7);
	fill_until(&rig, stream_full);
	later = start_process(&rig, 8);
	add_pause(&rig, earlier, 100);
	add_samples(&rig, later, 50);
	run_short_processes(&rig, 100, 1009);
	mark(&rig, EVENT_DETACH, earlier);
	outputs_flush(&rig.outputs);
	catch_up(&rig);
	add_pause(&rig, later, 100);
	mark(&rig, EVENT_DETACH, later);
	outputs_flush(&rig.outputs);
	catch_up(&rig);

	assert_int_equal(occurrences(&rig.rows, "\n"), 7);
	assert_contains(rig.rows.data, ",lost,7,");
	assert_contains(rig.rows.data, ",detach,7,");
	assert_contains(rig.rows.data, ",attach,8,");
	assert_contains(strstr(rig.rows.data, ",attach,8,"), ",pause,8,");
	assert_contains(rig.rows.data, ",n=50,");
	assert_contains(rig.messages.data, "a pipe lacks 3027 rows");
	assert_int_equal(rig_close(&rig), -1);
}

TEST(skipped_lines_are_told_once_and_are_no_failure)
{
	struct process *process;
	struct rig rig;

	rig_open(&rig);
	VECTOR_PUSH(&rig.outputs.sinks, table_sink_new(rig.stream));
	VECTOR_PUSH(&rig.outputs.sinks, each_sink_new(rig.stream, 0));
	process = start_process(&rig, 7);
	fill_until(&rig, stream_congested);
	for (int interval = 0; interval < 5; interval++) {
		add_pause(&rig, process, 100);
		add_pause(&rig, process, 100);
		outputs_end_interval(&rig.outputs);
	}
	catch_up(&rig);

	assert_int_equal(rig.rows.length, 0);
	assert_int_equal(occurrences(&rig.messages, "\n"), 2);
	assert_contains(rig.messages.data, "a pipe lacks 15 lines");
	assert_int_equal(rig_close(&rig), 0);
}

TEST(top_keeps_only_the_worst_of_those_that_end_in_a_long_interval)
{
	const int64_t count = 5003;
	struct history history = { 0 };
	struct rig rig;

	rig_open(&rig);
	VECTOR_PUSH(&rig.outputs.sinks, history_sink_new(&history));
	run_short_processes(&rig, 1, count);
	assert_true(history.tracks.count <=
		    AGGREGATE_DETACHED_KEPT + MAX_ENDED);
	outputs_end_interval(&rig.outputs);

	assert_int_equal(history.tracks.count, MAX_ENDED);
	for (int rank = 0; rank < MAX_ENDED; rank++)
		assert_int_equal(history.tracks.items[rank]->recent.max_ns,
				 count - rank);
	assert_int_equal(rig_close(&rig), 0);
	history_free(&history);
}

RUN_TESTS(
	cmocka_unit_test(snapshots_that_wait_become_one_longer_interval),
	cmocka_unit_test(
		a_full_stream_drops_and_counts_the_snapshots_of_ended_processes),
	cmocka_unit_test(a_full_recording_has_all_of_a_process_or_nothing),
	cmocka_unit_test(skipped_lines_are_told_once_and_are_no_failure),
	cmocka_unit_test(
		top_keeps_only_the_worst_of_those_that_end_in_a_long_interval))
