/* What GC costs a process, in words for people. The summary, `report` and the
 * HTML report share them. The text may quote the program, so escape it. */
#pragma once

#include "base/text.h"
#include "model/cost.h"
#include "model/pool.h"

/* Returns the workload that GC took the most time from, or NULL if none paused.
 */
const struct pool *costliest_of(const pool_list *pools);
/* Adds the sentence that answers first. */
void cost_add_headline(struct text *text, const struct pool *pool);
/* Names its advice, or says why it has none. Adds nothing if its audit differs.
 */
void cost_add_outlook(struct text *text, const struct pool *pool);

enum cost_line {
	COST_LINE_CPU,
	COST_LINE_STALLS,
	COST_LINE_HEAP,
	COST_LINE_SETTINGS,
	COST_LINE_GARBAGE,
	COST_LINE_CULPRITS,
	COST_LINES
};

const char *cost_line_label(enum cost_line line);
/* Adds nothing if none of the line's figures is known. */
void cost_add_line(struct text *text, enum cost_line line,
		   const struct process *process);
