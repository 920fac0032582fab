/* Where a process comes from: its container, its unit, its parent, and the
 * master that forked it. They give it its workload. Private to processes/. */
#pragma once

#include "trace/processes/process_table.h"

struct origin {
	struct attributes attributes; /* All but the workload. */
	uint32_t parent;	      /* 0 if it is not known. */
	char *master_command;	      /* NULL unless it is a forked worker. */
};

/* Reads /proc and the engines' files, so it is a worker's job. `cgroups` may be
 * NULL. */
struct origin origin_read(uint32_t tid, const char *cgroups);
void origin_free(struct origin *origin);

/* Takes over the parent and the master, and with `in_its_cgroups` the rest. */
void target_take_origin(struct target *target, const struct origin *origin,
			bool in_its_cgroups);
void target_inherit_origin(struct target *child, const struct target *parent);
/* Call it whenever the command has changed. */
void target_name_workload(struct target *target);
