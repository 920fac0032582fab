/* What the files of kernel/ share, and nothing above them sees. */
#pragma once

#include "trace/kernel/kernel.h"

struct kernel {
	struct process_bpf *programs;
	struct process_bpf *shared; /* Only its maps are loaded. */
	struct bpf_object *object;  /* That of `shared`. */
	volatile struct control *control;
	int types_fd;
	char *types_path; /* For libbpf; may be NULL. See kernel_types.h. */
	int sites_fd;
	int half_probed_fd;
	struct sampler *sampler;
	struct ticks *ticks;
	bool stacks;
	bool told_of_selections;
};

/* handlers.c */
/* Has an object that is not yet loaded use the maps that all programs share.
 * Returns 0 or a negative errno. */
int share_maps(struct bpf_object *object, const struct kernel *kernel);

/* sampler.c */
struct sampler *sampler_new(void);
void sampler_free(struct sampler *sampler);

/* ticks.c */
struct ticks *ticks_new(const struct kernel *kernel);
void ticks_free(struct ticks *ticks);
