/* One attempt, by a worker, to give one process one file's probes. */
#pragma once

#include "trace/files/open_file.h"
#include "trace/instances/startup.h"
#include "trace/kernel/probes.h"

enum placement_result {
	PLACEMENT_DONE, /* In a survey: it would have been. */
	PLACEMENT_TOO_EARLY,
	PLACEMENT_NOT_A_WORKER,
	PLACEMENT_REFUSED, /* For good. The problem says why, as for the next.
			    */
	PLACEMENT_BLOCKED, /* For now. */
	PLACEMENT_FILE_CHANGED,
};

struct placement {
	const struct kernel *kernel;
	struct prober *prober; /* NULL to place nothing, as in a survey. */
	struct probe_request request;
	struct mapping_record mapping;
	struct file_stamp analysed;
	/* Other processes have had its probes all along, so a change of its
	 * name or mode is no reason to analyse it again. */
	bool file_in_use;
	int64_t age;
	bool has_started;

	enum placement_result result;
	/* The caller closes the file, and takes over the probes. */
	struct open_file file;
	struct probes *probes;
	struct problem problem;
};

void placement_run(struct placement *placement);
