/* A routine is a function with the fragments that the compiler split off it,
 * decoded from the start of each. Every probe is on an instruction of one: a
 * probe inside an instruction would change what the target computes. */
#pragma once

#include "binary/binary.h"
#include "binary/instruction.h"
#include "binary/symbols.h"

struct routine {
	uint64_t entry;
	struct binary *binary;
	VECTOR(const struct function *) parts;
	struct function given; /* The only part, for routine_between(). */
	VECTOR(struct instruction) code; /* By address. */
	bool sound; /* Each part decodes to its end; no jump lands inside an
		       instruction. */
	struct routine_values *values; /* NULL until values.c needs them. */
};

typedef VECTOR(const struct routine *) routine_list;

/* The sound routine that starts there, or NULL. The binary owns it. */
const struct routine *routine_at(struct binary *binary, uint64_t entry);
/* The same for code without unwind records, whose bounds the caller vouches
 * for. */
const struct routine *routine_between(struct binary *binary, uint64_t entry,
				      uint64_t end);
/* The same for a symbol. */
const struct routine *routine_named(struct binary *binary, const char *name);
void routine_free(void *argument);
bool routine_has_part(const struct routine *routine,
		      const struct function *function);
/* Adds it unless it is NULL or there already. */
void routine_list_add(routine_list *list, const struct routine *routine);

/* NULL unless one of its instructions starts there. */
const struct instruction *routine_instruction(const struct routine *routine,
					      uint64_t address);
/* The neighbours in memory. NULL at the edge of a part. */
const struct instruction *routine_next(const struct routine *routine,
				       const struct instruction *instruction);
const struct instruction *routine_previous(
	const struct routine *routine, const struct instruction *instruction);
/* Where a direct jump or branch goes, if that is within the routine. */
const struct instruction *routine_target(const struct routine *routine,
					 const struct instruction *instruction);
/* Whether it is a jump or branch to another function. */
bool routine_leaves_by(const struct routine *routine,
		       const struct instruction *instruction);

/* Where a call or jump ends up, as far as that instruction and the PLT tell.
 * Locators use destination_of(), which also follows registers. */
struct reference linked_destination(struct binary *binary,
				    const struct instruction *instruction);
