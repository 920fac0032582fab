/* What only some runtimes tell, as small tables under a process's
 * generations. */
#pragma once

#include "output/terminal.h"

void details_add(struct text *text, const struct terminal *terminal,
		 const struct process *process);
