/* What the handlers in probes.bpf.c share with user/runtimes/ark/. */
#pragma once

#include "bpf/abi.h"

#define ARK_MAX_PAUSES 8
#define ARK_TYPES 4
#define ARK_PHASES 3
#define ARK_CAUSES 10

enum ark_role {
	ARK_TASK,
	ARK_END,
	ARK_PAUSE_BEGIN,
	ARK_PAUSE_END,
	/* These are for 3.2. */
	ARK_BEGIN,
	ARK_STOP,
	ARK_RESUME,
	ARK_LOGGED_BEGIN,
	ARK_LOGGED_END,
	ARK_ROLES
};
enum ark_counter {
	ARK_LOGGED_NS,
	ARK_COUNTERS
};
enum ark_check {
	ARK_CHECK_TYPE,
	ARK_CHECK_CAUSE,
	ARK_CHECK_PHASE,
	ARK_CHECK_TASK,
	ARK_CHECK_NO_PAUSE,
	ARK_CHECK_ROOM
};

struct ark_layout {
	/* For each of this release's numbers, that of its name, or 0. */
	unsigned char causes[ARK_CAUSES];
};
