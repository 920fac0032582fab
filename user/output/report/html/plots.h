/* The pictures. Their places across are percentages and their text has a fixed
 * size, so they fit any window without a script. */
#pragma once

#include <stdio.h>

#include "output/report/html/cost_data.h"
#include "output/report/html/plot_data.h"

/* Of one process by generation, or if that is NULL, of all by runtime. */
void html_timeline(FILE *out, const struct plot_data *data,
		   const struct process *process);
/* With their heading. Draws nothing for NULL, or for a single sample. */
void html_cost_plots(FILE *out, const struct cost_data *data);
void html_violins(FILE *out, const struct plot_data *data,
		  const struct process *process);
