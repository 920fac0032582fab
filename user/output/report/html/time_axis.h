/* The axis of time that the plots share. */
#pragma once

#include <stdio.h>

#include "model/process.h"

/* Shapes are drawn this wide, and then stretched to the window. */
#define PLOT_WIDTH 1000

struct time_axis {
	int64_t start;
	int64_t span;		/* Above 0. */
	bool has_written_times; /* As in struct process. */
};

/* Where a time lies, as a percentage of the plot's width. */
double time_axis_percent(const struct time_axis *axis, int64_t time);
/* Draws the grid's lines and their labels, for a plot of that height. */
void time_axis_draw(FILE *out, const struct time_axis *axis, int height);
