/* What the parts of GHC's locator share. */
#pragma once

#include "bpf/runtimes/ghc/abi.h"
#include "runtimes/runtime.h"

enum ghc_limit {
	GHC_LACKS_SYNC,
	GHC_LACKS_NONMOVING_SYNC,
	GHC_LACKS_CAUSES,
	GHC_LACKS_SYMBOLS,
	GHC_LACKS_A_CLASS
};

/* One runtime system, as far as it has been found. */
struct ghc {
	struct binary *binary;
	struct plan *plan;
	struct problem *problem;
	struct ghc_layout layout;
	bool profiling;
	const struct routine *collector; /* GarbageCollect */
	const struct routine *requester; /* scheduleDoGC, or NULL. */
};

/* NULL if the file has no such symbol. */
const struct routine *ghc_named(const struct ghc *ghc, const char *name);
/* The only routine that uses the string that holds the text, or NULL. */
const struct routine *ghc_user_of(struct binary *binary, const char *text);
/* The string that the instruction takes the address of, or NULL. */
const char *ghc_string_in(const struct binary *binary,
			  const struct instruction *instruction);
/* The address of the variable that the operand is, or 0. */
uint64_t ghc_variable(const struct operand *operand);
bool ghc_touches(const struct routine *routine, uint64_t variable);
bool ghc_is_call_to(struct binary *binary,
		    const struct instruction *instruction, uint64_t callee);
/* A site whose argument is how far from its addresses the file was loaded. */
union cookie ghc_site_with_bias(int role, const struct instruction *site);

/* Each adds its sites, and a limit for what it does not find. Only the first
 * has something that it cannot do without. */
int ghc_find_pauses(struct ghc *ghc);
int ghc_find_causes(struct ghc *ghc);
int ghc_find_roots(struct ghc *ghc);

/* advice.c */
void ghc_advise(const struct process *process, advice_list *list);
