/* Scales with round ends, and the ticks along them. */
#pragma once

#include "base/units.h"

#define MAX_TICKS 9

struct axis {
	bool is_logarithmic;
	double low, high;
	int tick_count;
	double ticks[MAX_TICKS];
};

/* Values under 1 are drawn at its low end. There is `room` for 4 to MAX_TICKS
 * ticks. */
struct axis logarithmic_axis(double least, double most, int room);
struct axis axis_from_zero(double most);
/* From 0 at the low end to 100 at the high one, and never beyond. */
double axis_percent(const struct axis *axis, double value);

/* A round duration, without trailing zeroes: "500ps", "20ms", "100s". */
struct label round_duration_label(double ns);
