/* What the handlers in probes.bpf.c share with user/runtimes/go/. */
#pragma once

#include "bpf/abi.h"

/* The argument of GO_CAUSE is the trigger's kind. That of the others is how
 * far the file was moved as it was loaded. */
enum go_role {
	GO_SWEEP_STOP,
	GO_CAUSE,
	GO_MARK_STOP,
	GO_RESUME,
	GO_END
};
enum go_phase {
	GO_SWEEP_TERMINATION = 1,
	GO_MARK_TERMINATION
};
/* One more than the runtime's gcTriggerKind. */
enum go_cause {
	GO_ALLOCATION = 1,
	GO_PERIODIC,
	GO_EXPLICIT
};
enum go_check {
	GO_CHECK_TIME,
	GO_CHECK_CAUSE,
	GO_CHECK_ROOM,
	GO_CHECK_WHOLE,
	GO_CHECK_FIGURES
};
enum go_counter {
	GO_ASSIST_NS,
	GO_GROWTH_BYTES,
	GO_COUNTERS
};

/* One of the runtime's global variables. A plugin has a copy of the collector's
 * code but shares its host's variables, so it reaches each through a pointer
 * that the loader fills in. */
struct go_variable {
	__u64 pointer; /* Its address. 0 if the code goes through none. */
	/* From where the pointer points, or else the variable's address. */
	__u64 offset;
};

struct go_layout {
	struct go_variable pause_sum; /* work.pauseNS */
	__u64 has_cycle_figures;      /* The next two. */
	/* work.heap1. The word after it is the live heap. */
	struct go_variable heap_at_end;
	struct go_variable assist_time;
	__u64 has_settings; /* The next two. */
	struct go_variable controller;
	struct go_variable maxprocs;
};
