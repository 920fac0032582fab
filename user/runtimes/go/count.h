/* Go's own count of cycles and its log of pauses, for the audit and for
 * sampling. */
#pragma once

#include "runtimes/samples.h"

bool go_plan_count(struct binary *binary, struct plan *plan);
read_count_fn go_read_count;
bool go_can_be_sampled(const struct plan *plan);
void go_read_pauses(const struct count_query *query,
		    const struct own_count *count, uint64_t since,
		    own_pause_list *pauses);
