#include "unit.h"

#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "events.h"
#include "output/rows/csv.h"
#include "output/io/csv_file.h"
#include "output/rows/json.h"
#include "output/sink.h"
#include "output/text/terminal.h"

#define EPOCH "1970-01-01T00:00:00.000000Z"

static void assert_row(row_format_fn *format, const struct gc_event *event,
		       const char *part)
{
	struct text text = { 0 };

	row_of_event(&text, format, event, NULL);
	assert_contains(text.data, part);
	text_free(&text);
}

TEST(unknown_is_empty_or_null_and_zero_is_zero)
{
	struct gc_event pause = example_pause(example_process(7), "2", 1500);

	pause.collected = 0;
	pause.counters = (struct counter[]){ { COUNTER_DEF(.name = "a"), 1 },
					     { COUNTER_DEF(.name = "b"), -2 } };
	pause.counter_count = 2;
	assert_row(csv_add_row, &pause,
		   EPOCH
		   ",pause,7,,python,2,,,,1,1,1500,,,0,,,a=1 b=-2,,,,,,,");
	assert_row(json_add_row, &pause, "\"examined\":null,\"collected\":0,");
	assert_row(json_add_row, &pause, "\"counters\":{\"a\":1,\"b\":-2}");
	pause.kind = EVENT_LOST;
	assert_row(csv_add_row, &pause,
		   ",1,1,,,,0,,,total_ns=1500 max_ns=1500 a=1 b=-2,");
	process_free(pause.process);
}

TEST(a_command_cannot_become_a_formula_or_another_cell)
{
	const char *cases[][2] = {
		{ "=cmd()", ",'=cmd()," },
		{ "-bash", ",'-bash," },
		{ "+1", ",'+1," },
		{ "@x", ",'@x," },
		{ "'q", ",''q," },
		{ "a,\"b\"\r\n", ",\"a,\"\"b\"\"\\x0d\\x0a\"," },
		{ "a;=b", ",\"a;=b\"," },
	};
	struct gc_event attach =
		gc_event_new(EVENT_ATTACH, example_process(7), 0, 0);

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		string_replace(&attach.process->command, cases[i][0]);
		assert_row(csv_add_row, &attach, cases[i][1]);
	}
	process_free(attach.process);
}

TEST(an_idle_process_has_one_row_with_its_samples)
{
	struct process *process = example_process(7);
	struct text text = { 0 };

	process->interval.observed_ns = 99;
	counters_add(&process->interval.sampled,
		     &(struct counter){ COUNTER_DEF(.name = "n"), 5 }, 1);
	rows_of_period(&text, csv_add_row, &snapshot_layout, "snapshot",
		       process, &process->interval, 0);
	assert_string_equal(text.data, EPOCH
			    ",99,7,python,,0,0,0,,,,,,,,0,,n=5,,web1," EPOCH
			    ",3.11.2,code,,/usr/bin/python3 /usr/bin/gunicorn "
			    "app:app,,,,,,\n");
	text_free(&text);
	process_free(process);
}

TEST(commands_lose_their_interpreter_and_folders)
{
	const char *cases[][2] = {
		{ "/usr/bin/python3 /usr/bin/gunicorn app:app",
		  "gunicorn app:app" },
		{ "python3 -m http.server", "python3 -m http.server" },
		{ "/opt/uwsgi --ini /etc/a.ini", "uwsgi --ini /etc/a.ini" },
		{ "python3", "python3" },
		{ NULL, "-" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct text text = { 0 };

		terminal_add_command(&text, cases[i][0], "python", NULL, 80);
		assert_string_equal(text.data, cases[i][1]);
		text_free(&text);
	}
}

/* NULL if the file is refused. */
static const char *after_opening(const char *content)
{
	static char result[8192];
	char path[] = "/tmp/gctrace-unit-XXXXXX";
	int fd = mkstemp(path), opened;
	struct problem problem;

	assert_int_equal(write(fd, content, strlen(content)), strlen(content));
	opened = csv_file_append(path, "a,b\n", &problem);
	memset(result, 0, sizeof(result));
	assert_true(pread(fd, result, sizeof(result) - 1, 0) >= 0);
	unlink(path);
	close(fd);
	if (opened >= 0 && !close(opened))
		return result;
	assert_string_equal(result, content);
	return NULL;
}

TEST(appending_keeps_whole_rows_and_refuses_other_files)
{
	char long_tear[6000] = "a,b\n1,2\n";

	memset(long_tear + strlen(long_tear), 'x', 5000);
	assert_string_equal(after_opening("a,b\n1,2\n"), "a,b\n1,2\n");
	assert_string_equal(after_opening("a,b\n1,2\n3,"), "a,b\n1,2\n");
	assert_string_equal(after_opening(long_tear), "a,b\n1,2\n");
	assert_string_equal(after_opening("a,"), "");
	assert_null(after_opening("a,b,c\n1,2,3"));
	assert_null(after_opening("notes"));
}

TEST(an_earlier_version_goes_on_in_its_own_columns)
{
	const struct row_layout versions[] = { { snapshot_layout.columns, 3 },
					       snapshot_layout,
					       { 0 } };
	char path[] = "/tmp/gctrace-unit-XXXXXX";
	struct process *process = example_process(7);
	struct text text = { 0 };
	int fd = mkstemp(path);

	assert_null(csv_layout_of_file(path, versions));
	dprintf(fd, "time,interval_ns,pid");
	assert_null(csv_layout_of_file(path, versions));
	dprintf(fd, "\n");
	assert_ptr_equal(csv_layout_of_file(path, versions), &versions[0]);
	assert_null(csv_layout_of_file(path, released_snapshot_layouts));
	rows_of_period(&text, csv_add_row, &versions[0], "snapshot", process,
		       &process->interval, 0);
	assert_string_equal(text.data, EPOCH ",0,7\n");

	text_clear(&text);
	csv_add_header(&text, &snapshot_layout);
	assert_int_equal(pwrite(fd, text.data, text.length, 0), text.length);
	assert_ptr_equal(csv_layout_of_file(path, versions), &versions[1]);
	unlink(path);
	close(fd);
	text_free(&text);
	process_free(process);
}

TEST(a_row_that_another_tracer_is_writing_is_not_cut)
{
	char path[] = "/tmp/gctrace-unit-XXXXXX", result[64] = "";
	int other = mkstemp(path);
	struct problem problem;
	struct stream *stream;

	assert_true(csv_file_try_lock(other));
	assert_int_equal(write(other, "a,b\n1,", 6), 6);
	stream = stream_new(&(struct stream_target){
		csv_file_append(path, "a,b\n", &problem), path, "a,b\n",
		csv_file_append, NULL });
	stream_post(stream, "3,4\n", 4);
	/* Gives a stream that ignored the lock its chance to do harm. */
	sleep_for(50 * MILLISECOND);
	assert_int_equal(write(other, "2\n", 2), 2);
	csv_file_unlock(other);

	assert_int_equal(stream_close(stream, NULL), 0);
	assert_true(pread(other, result, sizeof(result) - 1, 0) > 0);
	assert_string_equal(result, "a,b\n1,2\n3,4\n");
	unlink(path);
	close(other);
}

static int64_t pauses_in_row(const char *row)
{
	for (int column = 0;
	     strcmp(event_layout.columns[column], "pauses") != 0; column++)
		row += strcspn(row, ",") + 1;
	return strtoll(row, NULL, 10);
}

TEST(a_recording_that_nobody_reads_keeps_its_totals)
{
	struct gc_event event = example_pause(example_process(7), "0", 1000);
	int64_t sent = 0, counted = 0, rows = 0;
	struct stream *stream;
	struct sink *sink;
	char row[512] = "";
	FILE *reader;
	int ends[2];

	assert_int_equal(pipe(ends), 0);
	stream = stream_new(
		&(struct stream_target){ .fd = ends[1], .name = "a pipe" });
	sink = recording_sink_new(stream, csv_add_row, 0);
	for (; sent < 400000; sent++) {
		sink->event(sink, &event);
		stream_flush(stream);
	}
	assert_true(stream_congested(stream));
	event = gc_event_new(EVENT_DETACH, event.process, 0, 0);
	sink->event(sink, &event);
	stream_flush(stream);

	reader = fdopen(ends[0], "r");
	for (; !strstr(row, "detach") && fgets(row, sizeof(row), reader);
	     rows++)
		counted += pauses_in_row(row);
	assert_int_equal(counted, sent);
	assert_in_range(rows, 1, sent - 1);
	assert_int_equal(stream_close(stream, NULL), 0);
	fclose(reader);
	free(sink);
	process_free(event.process);
}

RUN_TESTS(cmocka_unit_test(an_earlier_version_goes_on_in_its_own_columns),
	  cmocka_unit_test(unknown_is_empty_or_null_and_zero_is_zero),
	  cmocka_unit_test(a_command_cannot_become_a_formula_or_another_cell),
	  cmocka_unit_test(an_idle_process_has_one_row_with_its_samples),
	  cmocka_unit_test(commands_lose_their_interpreter_and_folders),
	  cmocka_unit_test(appending_keeps_whole_rows_and_refuses_other_files),
	  cmocka_unit_test(a_row_that_another_tracer_is_writing_is_not_cut),
	  cmocka_unit_test(a_recording_that_nobody_reads_keeps_its_totals))
