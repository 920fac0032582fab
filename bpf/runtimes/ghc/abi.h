/* What the handlers in probes.bpf.c share with user/runtimes/ghc/. */
#pragma once

#include "bpf/abi.h"

/* In a generation. */
#define GHC_WEAK_LIST 0x70

enum ghc_root_class {
	GHC_MUTLIST,
	GHC_CAF,
	GHC_CAP,
	GHC_SCHED,
	GHC_WEAKPTR,
	GHC_STABLEPTR,
	GHC_CLASSES
};
enum ghc_cause {
	GHC_NO_CAUSE,
	GHC_ALLOCATION,
	GHC_CENSUS,
	GHC_EXPLICIT,
	GHC_IDLE,
	GHC_DEADLOCK,
	GHC_SHUTDOWN
};
/* The argument of a request is its cause. That of GHC_SCHEDULED and of a class
 * is how far from the file's addresses it was loaded. */
enum ghc_role {
	GHC_REQUEST,
	GHC_SCHEDULED,
	GHC_SYNC,
	GHC_START,
	GHC_END,
	GHC_NONMOVING_START,
	GHC_NONMOVING_END,
	GHC_ROOTS_END,
	GHC_ROOTS /* Plus the class. */
};
enum ghc_phase {
	GHC_NONMOVING_SYNC = 1
};
enum ghc_counter {
	GHC_COPIED_BYTES,
	GHC_SYNC_NS,
	GHC_ROOT_COUNTS,
	GHC_ROOT_TIMES = GHC_ROOT_COUNTS + GHC_CLASSES,
	GHC_COUNTERS = GHC_ROOT_TIMES + GHC_CLASSES
};
enum ghc_check {
	GHC_CHECK_ARGUMENTS,
	GHC_CHECK_WALK
};

struct ghc_layout {
	/* The addresses of variables, in the file. */
	unsigned long long census_is_due;
	unsigned long long caf_lists[2];
	unsigned long long generations;
	unsigned long long oldest_generation;
	unsigned long long collected_generation;
	unsigned long long stable_table;
	unsigned long long stable_table_size;
	/* Offsets in a capability, a foreign call, and two kinds of closure. */
	unsigned int suspended_calls;
	unsigned int next_call;
	unsigned int next_caf;
	unsigned int next_weak;
	/* The roots that are in no list. */
	unsigned int capability_roots;
	unsigned int scheduler_roots;
	unsigned char timed_classes; /* A bit for each. */
	unsigned char counted_classes;
	unsigned char force_major_register;
	_Bool threaded;
};
