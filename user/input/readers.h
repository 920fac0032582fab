/* The readers of each kind of file. Each returns 0 or -1. */
#pragma once

#include "input/process_index.h"
#include "input/table.h"

/* saved_rows.c. From the row after the header on. */
int read_saved_rows(struct table *table, struct process_index *index);

/* ark_log.c. From the current line on. */
bool looks_like_ark_line(const char *line);
int read_ark_log(struct lines *lines, struct process_index *index,
		 struct problem *problem);
