/* libFuzzer's entry to the readers, and to all that is made from their rows. */
#include <sys/mman.h>
#include <unistd.h>

#include "input/input.h"
#include "output/diff/comparison.h"
#include "output/report/format.h"
#include "trace/kernel/procfs.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void compare_with_itself(const struct report *report)
{
	const struct report reports[SIDES] = { *report, *report };
	struct terminal terminal = { .columns = 80 };
	struct comparison comparison;
	struct problem problem;
	struct text text = { 0 };

	if (!comparison_make(
		    &comparison, reports,
		    &(struct comparison_request){ .long_ns = MILLISECOND },
		    &problem)) {
		comparison_add_text(&text, &terminal, &comparison);
		comparison_add_json(&text, &comparison);
	}
	comparison_free(&comparison);
	text_free(&text);
}

static void report_on(char *path, report_writer_new_fn *new_writer, FILE *out)
{
	struct report_writer *writer = new_writer(out);
	struct input_request request = { &path, 1,
					 .listener = &writer->listener };
	struct problem problem = { "" };
	struct report report;

	if (!input_read(&request, &report, &problem) &&
	    !writer->finish(writer, &report, &problem))
		compare_with_itself(&report);
	else if (!*problem.text)
		abort();
	if (writer->release)
		writer->release(writer);
	free(writer);
	report_free(&report);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static report_writer_new_fn *const formats[] = {
		text_report_new,    json_report_new,   markdown_report_new,
		pystats_report_new, html_report_new,   trace_report_new,
		folded_report_new,  summary_report_new
	};
	int fd = memfd_create("input", 0);
	struct fd_path path = path_of_fd(fd);
	FILE *out = fopen("/dev/null", "w");

	if (!out || write(fd, data, size) != (ssize_t)size)
		abort();
	report_on(path.text, formats[size % ARRAY_SIZE(formats)], out);
	fclose(out);
	close(fd);
	return 0;
}
