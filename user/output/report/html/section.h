/* All that the page says of one process. */
#pragma once

#include <stdio.h>

#include "output/report/html/cost_data.h"
#include "output/report/html/flame.h"
#include "output/report/html/plot_data.h"

void html_process_section(FILE *out, const struct process *process,
			  const struct plot_data *data,
			  const struct cost_data *costs,
			  struct stack_tree *stacks, size_t number);
