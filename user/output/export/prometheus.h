/* Formats the metrics in Prometheus's text format. */
#pragma once

#include "output/export/series.h"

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

/* Adds the whole page to the text. `processes` has an entry for each runtime,
 * in the order of `runtimes`. */
void prometheus_write(const struct series_table *table,
		      const struct process_counts *processes,
		      struct text *text);
