/* The link that holds all of a file's probes, and detaches them in one step.
 * Linux 6.6 added it, and libbpf 1.1 does not know it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* A program for such a link must be loaded with this attach type. */
#define UPROBE_MULTI 48

/* As in the kernel's bpf_attr. Semaphores and cookies may be NULL. */
struct multi_link_sites {
	const char *path;
	const uint64_t *offsets;
	const uint64_t *semaphores;
	const uint64_t *cookies;
	uint32_t count;
	uint32_t flags;
	uint32_t pid; /* 0 for every process. */
	uint32_t zero;
};

enum multi_link_support {
	MULTI_LINKS_MISSING,
	MULTI_LINKS_PER_FILE,
	MULTI_LINKS_PER_PROCESS
};

enum multi_link_support multi_link_support(void);
/* Both return a descriptor or a negative errno. */
int multi_link_create(int program_fd, struct multi_link_sites sites);
int multi_link_empty_program(void);
