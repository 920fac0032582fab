/* Where control can go within a routine, and which places it must pass. */
#pragma once

#include "binary/routine.h"

typedef VECTOR(const struct instruction *) instruction_list;

struct walk {
	/* Imported functions that never return, beside libc's. Ends in NULL. */
	const char *const *fatal_imports;
	/* Sees each instruction once. Returns false to end that path there. */
	bool (*visit)(struct walk *walk, const struct routine *routine,
		      const struct instruction *instruction);
};

/* Follows every path that goes on from an instruction. Says whether one of
 * them leaves the routine, by a return or a tail call. */
bool walk_after(struct walk *walk, const struct routine *routine,
		const struct instruction *start);

/* Whether control never goes on to the next instruction in memory. */
bool ends_a_block(const struct instruction *instruction);
/* Adds the blocks that no direct jump reaches and nothing runs into. They are
 * taken for the cases of the routine's jumps through tables. */
void add_table_cases(const struct routine *routine, instruction_list *cases);

bool call_never_returns(const struct routine *routine,
			const struct instruction *call);
/* The one instruction from which control comes to this one, or NULL. A call
 * that lies before the target of a jump is taken not to return. */
const struct instruction *only_way_to(const struct routine *routine,
				      const struct instruction *instruction);

/* The cheapest place to probe that runs exactly when this one does, not before
 * it, with all memory but the stack as it left it. */
const struct instruction *cheap_site_from(
	const struct routine *routine, const struct instruction *instruction);
/* The same, while the base register of its access to a field is unchanged. */
const struct instruction *cheap_site_with_base(
	const struct routine *routine, const struct instruction *instruction);
/* The same for a routine's entry, with its arguments in place. */
const struct instruction *cheap_entry(const struct routine *routine);
/* The same for a return, after the last store. The result may not be ready. */
const struct instruction *cheap_exit(const struct routine *routine,
				     const struct instruction *ret);
