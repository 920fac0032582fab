/* All that the page says of one process. */
#pragma once

#include <stdio.h>

#include "output/report/html/plot_data.h"

void html_process_section(FILE *out, const struct process *process,
			  const struct plot_data *data, size_t number);
