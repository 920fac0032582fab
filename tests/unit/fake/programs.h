/* The programs that fake processes run, and a fake analyser that knows them.
 * Each is a real, nameless file, so that stamps and leases are the kernel's. */
#pragma once

#include <stdbool.h>

#include "trace/kernel/kernel.h"

/* The shell holds no runtime. Go is one whose forks never inherit probes. */
enum program {
	SHELL,
	PYTHON,
	RUBY,
	GO,
	PROGRAM_COUNT
};

#define PROGRAM_BYTES 4096

void programs_create(void);
void programs_destroy(void);

const char *program_name(enum program program);
/* Returns its place in the table of runtimes. */
uint32_t program_runtime(enum program program);
int program_times_analysed(enum program program);
struct mapping_record program_mapping(enum program program, uint64_t address);
/* Lists the test's own mappings of programs, which files/ makes. */
void programs_list_own_mappings(mapping_list *mappings);

/* Returns a new descriptor for reading. */
int program_open(enum program program);
enum program program_behind(int fd);
/* Opens it for writing, without waiting, and changes its stamp. Returns false
 * if a lease is in the way; the kernel then tells the lease's holder. */
bool program_try_overwrite(enum program program);
