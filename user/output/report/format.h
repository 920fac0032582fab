/* The formats of `gctrace report`. Each sees the rows go by, and then the
 * totals. None may keep something for every row. */
#pragma once

#include <stdio.h>

#include "base/log.h"
#include "model/report.h"

struct report_writer {
	struct report_listener listener;
	FILE *out; /* The caller checks it for errors. */
	/* Called once, if all the input was read. Returns 0 or -1. */
	int (*finish)(struct report_writer *writer, const struct report *report,
		      struct problem *problem);
	/* Optional. Releases what it holds; the caller frees the writer. */
	void (*release)(struct report_writer *writer);
};

typedef struct report_writer *report_writer_new_fn(FILE *out);

report_writer_new_fn text_report_new, json_report_new, markdown_report_new,
	pystats_report_new, html_report_new, trace_report_new,
	folded_report_new, summary_report_new;
/* A line for each pause of at least that length. */
struct report_writer *each_report_new(FILE *out, int64_t min_pause_ns);
