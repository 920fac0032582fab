/* A workload's whole run, for people: in the exit summary and the text report.
 */
#pragma once

#include "model/pool.h"
#include "output/text/terminal.h"

/* Its title, its generations, its workers, and what only some runtimes tell. */
void process_summary_add_totals(struct text *text,
				const struct terminal *terminal,
				const struct pool *pool);
/* Its longest pauses, their causes, and the time between collections. */
void process_summary_add_pause_details(struct text *text,
				       const struct terminal *terminal,
				       const struct process *process);
/* The places that set collections off, up to so many, and the advice. */
void process_summary_add_answers(struct text *text,
				 const struct terminal *terminal,
				 const struct pool *pool, size_t places);
/* The answer that comes before everything else, for the costliest workload. It
 * adds nothing if none of them paused. */
void process_summary_add_headline(struct text *text,
				  const struct terminal *terminal,
				  const pool_list *pools);
