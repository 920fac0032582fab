/* What the handlers in probes.bpf.c share with user/runtimes/node/. */
#pragma once

#include "bpf/abi.h"

#define NODE_REASONS 64
/* In V8's GCTracer, whose current event follows the pointer to its heap. */
#define NODE_TYPE_OFFSET 8
#define NODE_REASON_OFFSET 16

enum node_role {
	NODE_START,
	NODE_STOP,
	NODE_STEP_ENTRY,
	NODE_STEP_EXIT
};
enum node_generation {
	NODE_SCAVENGE,
	NODE_MARK_COMPACT,
	NODE_MINOR_MARK_SWEEP
};
enum node_phase {
	NODE_MARKING_STEP = 1
};
enum node_check {
	NODE_CHECK_TYPE,
	NODE_CHECK_REASON
};

struct node_layout {
	unsigned char has_causes;
	/* For each of this file's reasons, the number of its name, or 0. */
	unsigned char causes[NODE_REASONS];
};
