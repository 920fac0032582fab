/* The figures that a diff compares, whether they differ by more than chance
 * would have them, and what that comes to. */
#pragma once

#include "output/diff/comparison.h"

enum measure {
	LONGEST,
	P99,
	LONG_RATE,
	PAUSED_SHARE,
	PAUSED_ON_CPU,
	PAUSE_RATE,
	GC_CPU_SHARE,
	STALLED_SHARE,
	HEAP,
	LIVE_OBJECTS,
	RESIDENT,
	/* Totals, which compare only between whole runs of a job. */
	RUN_TIME,
	TOTAL_PAUSED,
	TOTAL_GC_CPU,
	TOTAL_CPU,
	MEASURES
};

enum measure_unit {
	IN_NS,
	IN_PERCENT,
	IN_BYTES,
	IN_COUNT,
	IN_RATE
};

struct measure_def {
	const char *name;
	const char *key; /* In JSON. */
	enum measure_unit unit;
	/* The verdict heeds a change only if one side reaches this. 0 for
	 * never. */
	double matters_from;
};

extern const struct measure_def measure_defs[MEASURES];

/* NAN where it is not known. */
double measure_of(const struct match *match, int which, enum measure measure);
/* The number of pauses behind the figure, or UNKNOWN if it rests on none. */
int64_t measure_pauses(const struct match *match, int side,
		       enum measure measure);
struct label measure_label(double value, enum measure_unit unit);
/* Both sides are known, and chance does not explain their difference. */
bool measure_has_changed(const struct match *match, enum measure measure);
/* Each of its processes was traced from its start, on both sides. */
bool match_is_of_a_job(const struct match *match);

enum verdict_kind {
	SAME,
	BETTER,
	WORSE,
	MIXED,
	VERDICT_KINDS
};

/* Adds one sentence, for a match that has both sides. */
enum verdict_kind match_add_verdict(struct text *sentence,
				    const struct match *match);
enum verdict_kind comparison_add_verdict(struct text *sentence,
					 const struct comparison *comparison);
const char *verdict_name(enum verdict_kind kind);

typedef VECTOR(char *) warning_list;

/* Reasons to doubt the comparison. Free each, and the list. */
warning_list match_warnings(const struct match *match);
