/* Names the frames of a Go program, as its own tracebacks do. */
#pragma once

#include "runtimes/go/table.h"
#include "runtimes/stacks.h"

/* Fills in the plan's `symbols`. */
void go_plan_frames(const struct go_table *table, struct plan *plan);
bool go_name_frame(const struct frame_query *query, struct text *names);
bool go_is_runtime_frame(const char *frame);
bool go_is_standard_frame(const char *frame);
