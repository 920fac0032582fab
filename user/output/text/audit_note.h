/* What the audit found (model/audit.h), in words for people. */
#pragma once

#include "base/text.h"
#include "model/audit.h"

/* Adds a sentence or two, with no line break. It adds nothing for a process
 * that comes from a runtime's own log. */
void audit_note_add(struct text *text, const struct process *process);

/* Adds ", audit differs for N" to an overview, unless N is 0. */
void audit_note_add_count(struct text *text, int64_t differing);
/* The same for the processes that are sampled. */
void audit_note_add_sampled(struct text *text, int64_t sampled);
