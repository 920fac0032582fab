/* Go's own count of cycles, for the audit: see runtimes/own_count.h. */
#pragma once

#include "runtimes/own_count.h"

bool go_plan_count(struct binary *binary, struct plan *plan);
read_count_fn go_read_count;
