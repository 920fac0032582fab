/* What the files of kernel/ share, and nothing above them sees. */
#pragma once

#include "trace/kernel/kernel.h"

struct kernel {
	struct process_bpf *programs;
	struct bpf_object *object;
	volatile struct control *control;
	int types_fd;
	char *types_path; /* For libbpf; may be NULL. See kernel_types.h. */
	int sites_fd;
	int half_probed_fd;
	bool stacks;
	bool told_of_selections;
};
