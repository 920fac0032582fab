/* What the handlers in probes.bpf.c share with user/runtimes/go/. */
#pragma once

#include "bpf/abi.h"

/* The argument of GO_CAUSE is the trigger's kind. That of the others is the
 * address of work.pauseNS, or in a plugin that of a pointer on the way to it.
 */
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
	GO_CHECK_WHOLE
};

struct go_layout {
	__u64 has_pointer;
	__u64 sum_offset; /* From where that points. */
};
