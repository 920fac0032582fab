/* Decides which saved processes a report takes in: those that pass the filters,
 * for as long as there is room. */
#pragma once

#include "base/index.h"
#include "base/number_map.h"
#include "input/input.h"

struct admission {
	const struct input_choice *choice;
	struct number_map descendants; /* Of the PIDs that -p gave. */
	struct index late_workloads;
};

void admission_init(struct admission *admission,
		    const struct input_choice *choice);
void admission_free(struct admission *admission);

/* Call it with the process's description, before its rows. */
bool admission_wants(struct admission *admission,
		     const struct process *process);
/* Whether it gets figures of its own, in a report that has `count` already. */
bool admission_has_room(struct admission *admission, size_t count,
			const struct process *process);
