/* Running totals in Prometheus's text format, by runtime, generation and
 * service. They outlive the processes that made them. */
#pragma once

#include "base/text.h"
#include "model/process.h"

/* Further services are counted as "other". */
#define MAX_LABEL_SETS 600

enum process_state {
	STATE_TRACED,
	STATE_REFUSED,
	STATE_LEFT_OUT,
	STATE_COUNT
};

/* How many processes of one runtime there are. */
struct process_counts {
	int64_t counts[STATE_COUNT];
};

struct metrics;

struct metrics *metrics_new(void);
void metrics_free(struct metrics *metrics);
void metrics_add(struct metrics *metrics, const struct gc_event *event);
/* There is a census for each of the table's runtimes. */
void metrics_write(const struct metrics *metrics,
		   const struct process_counts *processes, struct text *text);
