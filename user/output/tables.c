#include "output/tables.h"

#include <stdio.h>

#include "output/text/terminal.h"

/* Defines a column whose value is an expression of `row`. */
#define COLUMN(name, type, expression, ...)                        \
	static struct table_cell name##_cell(const void *argument) \
	{                                                          \
		const type *row = argument;                        \
                                                                   \
		return (struct table_cell){ (expression), 0 };     \
	}                                                          \
	static const struct table_column name = { __VA_ARGS__, name##_cell }

#define COLUMNS(...)                         \
	(const struct table_column *const[]) \
	{                                    \
		__VA_ARGS__, NULL            \
	}

static int64_t mean(int64_t total, int64_t count)
{
	return count > 0 ? total / count : UNKNOWN;
}

COLUMN(collections, struct stats, stats_collections(row), "GCS", 7,
       "Collections", CELL_COUNT);
COLUMN(pauses, struct stats, row->pauses, "PAUSES", 7, "Pauses", CELL_COUNT);
COLUMN(paused, struct stats, row->total_ns, "PAUSED", 7, "Total",
       CELL_DURATION);
COLUMN(mean_pause, struct stats, stats_mean(row), "MEAN", 7, "Mean",
       CELL_PAUSE);
COLUMN(p50, struct stats, stats_percentile(row, 50), "P50", 7, "p50",
       CELL_PAUSE);
COLUMN(p90, struct stats, stats_percentile(row, 90), "P90", 7, "p90",
       CELL_PAUSE);
COLUMN(p99, struct stats, stats_percentile(row, 99), "P99", 7, "p99",
       CELL_PAUSE);
COLUMN(longest, struct stats, row->max_ns, "MAX", 7, "Longest", CELL_PAUSE);
COLUMN(freed, struct stats, row->collected, "FREED", 9, "Collected",
       CELL_COUNT);

static struct table_cell on_cpu_cell(const void *argument)
{
	const struct stats *row = argument;

	return (struct table_cell){ row->cpu_ns, row->cpu_known_ns };
}

static const struct table_column on_cpu = { "ON-CPU", 7, "On CPU", CELL_SHARE,
					    on_cpu_cell };

const struct figure_table generation_table = {
	COLUMNS(&collections, &pauses, &paused, &on_cpu, &p50, &p99, &longest,
		&freed),
	COLUMNS(&collections, &pauses, &paused, &mean_pause, &p50, &p90, &p99,
		&longest, &on_cpu, &freed),
};

COLUMN(part_pauses, struct breakdown_row, row->pauses, "PAUSES", 7, "Pauses",
       CELL_COUNT);
COLUMN(part_paused, struct breakdown_row, row->total_ns, "PAUSED", 7, "Total",
       CELL_DURATION);
COLUMN(part_mean, struct breakdown_row, mean(row->total_ns, row->pauses),
       "MEAN", 7, "Mean", CELL_DURATION);
COLUMN(part_longest, struct breakdown_row, row->max_ns, "MAX", 7, "Longest",
       CELL_PAUSE);

const struct figure_table breakdown_table = {
	COLUMNS(&part_pauses, &part_paused, &part_mean, &part_longest),
	COLUMNS(&part_pauses, &part_paused, &part_longest),
};

COLUMN(mean_gap, struct collection_gaps,
       row->total_ns > 0 ? mean(row->total_ns, row->count) : UNKNOWN, "MEAN", 7,
       "One every", CELL_DURATION);
COLUMN(shortest_gap, struct collection_gaps, row->min_ns, "SHORTEST", 8,
       "Shortest", CELL_DURATION);
COLUMN(longest_gap, struct collection_gaps, row->max_ns, "LONGEST", 7,
       "Longest", CELL_DURATION);

const struct figure_table gap_table = {
	COLUMNS(&mean_gap, &shortest_gap, &longest_gap),
	COLUMNS(&mean_gap),
};

struct label cell_label(const struct table_column *column,
			struct table_cell cell)
{
	struct label label;

	if (column->unit == CELL_COUNT || cell.value < 0)
		return count_or_dash(cell.value);
	if (column->unit != CELL_SHARE)
		return duration_label(cell.value);
	snprintf(label.text, sizeof(label.text), "%.0f%%",
		 percent_of(cell.value, cell.whole));
	return label;
}

enum severity severity_of(int64_t pause_ns)
{
	if (pause_ns >= 100 * MILLISECOND)
		return PAUSE_GRAVE;
	return pause_ns >= 10 * MILLISECOND ? PAUSE_LONG : PAUSE_SHORT;
}
