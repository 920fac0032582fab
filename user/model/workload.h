/* A workload is what a person calls a service. Its name is the same across
 * workers, restarts and deploys, and holds no PID and no secret. */
#pragma once

#include <stddef.h>

#include "model/attributes.h"

struct word {
	const char *start;
	size_t length;
};

/* The part of a command line that names the application: its script, main
 * class or module, or else the program. */
struct word application_in(const char *command);
/* The length of a pod's name without what its controller added. */
size_t pod_owner_length(const char *pod);

/* Sets the workload from the other attributes, or else from the command, which
 * may be NULL. For a forked worker, give its master's command. */
void workload_set(struct attributes *attributes, const char *command);
