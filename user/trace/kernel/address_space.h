/* A process's memory and files through /proc. It needs no BPF, and stays
 * with the program that ran when it was opened, whatever becomes of the PID. */
#pragma once

#include <stdio.h>

#include "runtimes/census/heap.h"

/* A private mapping of a file. */
struct file_mapping {
	uint64_t start;
	uint64_t end;
	uint64_t offset;
	char *path;
	bool is_code;
};

struct process_space {
	struct address_space space;
	uint32_t tid;
	int memory;
	int pagemap;
	FILE *maps;
	VECTOR(struct file_mapping) files; /* As of the last list of regions. */
};

/* Returns 0 or a negative errno. Close it either way. */
int process_space_open(struct process_space *process, uint32_t tid);
void process_space_close(struct process_space *process);
void process_space_list_files(struct process_space *process);
/* Returns a descriptor or a negative errno. */
int process_space_open_file(const struct process_space *process,
			    const struct file_mapping *file);
bool process_space_has_ended(struct process_space *process);
