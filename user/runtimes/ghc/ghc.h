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
	int force_major_argument; /* Its position among the requester's. */
};

/* NULL if the file has no such symbol. */
const struct routine *ghc_named(const struct ghc *ghc, const char *name);
/* The variable that the instruction reads, writes or takes the address of. 0
 * if there is none. */
uint64_t ghc_variable(const struct routine *routine,
		      const struct instruction *instruction);
bool ghc_touches(const struct routine *routine, uint64_t variable);

/* These add probe sites to the plan. ghc_find_pauses fails if it cannot find
 * where a collection starts and ends. Anything else that is not found becomes a
 * limitation in the plan, and tracing goes on without it. */
int ghc_find_pauses(struct ghc *ghc);
int ghc_find_causes(struct ghc *ghc);
int ghc_find_roots(struct ghc *ghc);

/* count.c */
bool ghc_plan_count(struct binary *binary, struct plan *plan);
read_count_fn ghc_read_count;

/* advice.c */
void ghc_advise(const struct process *process, advice_list *list);
