/* Reads the -XX flags of a running HotSpot, as it has settled them. */
#pragma once

#include "runtimes/jvm/vm_structs.h"

/* A copy of the table of flags. Their values stay in the process. */
struct vm_flags {
	struct vm *vm;
	uint8_t *rows;
	uint64_t count;
	uint64_t stride;
	uint64_t name_offset;
	uint64_t address_offset;
	bool has_failed; /* A read did, so an answer may have been wrong. */
};

/* Returns false, with nothing to free, if the table cannot be read. */
bool vm_flags_read(struct vm *vm, struct vm_flags *flags);
void vm_flags_free(struct vm_flags *flags);

/* A flag that this build lacks is off, or 0. */
bool vm_flag_is_on(struct vm_flags *flags, const char *name);
/* For a flag of 8 bytes. */
uint64_t vm_flag_number(struct vm_flags *flags, const char *name);
