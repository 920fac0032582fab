/* What --garbage found, in words. */
#pragma once

#include "base/text.h"
#include "model/process.h"

/* Each adds nothing if there is nothing to say. */
void garbage_add_types(struct text *words, const struct process *process);
void garbage_add_culprits(struct text *words, const struct process *process);
