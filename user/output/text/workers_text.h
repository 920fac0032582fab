/* The single processes of a workload, where they differ from the others. */
#pragma once

#include "model/pool.h"
#include "output/text/terminal.h"

/* Adds nothing for a workload of one process. */
void workers_add_text(struct text *text, const struct terminal *terminal,
		      const struct pool *pool);
