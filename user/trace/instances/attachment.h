/* Probes that were placed in one process, the owner. Forks that have inherited
 * them depend on the owner's descriptors, so those stay open until the last of
 * these users lets go. */
#pragma once

#include "trace/instances/subject.h"

struct attachment {
	struct instance_table *table;
	struct file *file;
	struct probes *probes;
	struct process_key owner;
	uint32_t tid;  /* The thread that they were placed through. */
	int64_t since; /* When they were all in place; 0 until then. */
	char *failure; /* Why deferred ones could not be put in place. */
	/* The owner has called exec. While the descriptors are open, its new
	 * program gets breakpoints too, so the forks must get their own probes.
	 */
	bool retiring;
	int users;
	int64_t keep_until;
	struct job removal;
};

/* It has one user. If its probes are deferred, the owner's subject is updated
 * once they are in place. */
struct attachment *attachment_new(struct instance_table *table,
				  struct file *file, struct probes *probes,
				  const struct probe_request *request);
const struct probe_traits *attachment_traits(
	const struct attachment *attachment);
struct attachment *attachment_use(struct attachment *attachment);
/* The last user's call has a worker remove the probes. */
void attachment_end_use(struct attachment *attachment);
/* Has a worker put the deferred probes in place, unless more are on the way. */
void attachments_apply_if_due(struct instance_table *table);
