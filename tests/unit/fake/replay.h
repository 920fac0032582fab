/* Runs the real tracer on the fake host, and keeps what it delivers. */
#pragma once

#include "../unit.h"
#include "base/units.h"
#include "host.h"
#include "loop.h"

/* Long enough for gctrace to drain its rings and to announce a fork. */
#define A_MOMENT (200 * MILLISECOND)
/* Long enough for the scans that find a new process and drop a dead one. */
#define A_FEW_SCANS (4 * SECOND)

struct replay_options {
	int root; /* As with -p; 0 for the whole host. */
	bool probe_files;
};

/* What was delivered for one instance, from its attach to its detach. */
struct delivered {
	struct process *process; /* NULL once it is detached. */
	int pid;
	int64_t started;
	const char *runtime;
	int64_t exec;	/* The count in its pauses, or UNKNOWN before the first.
			 */
	int64_t pauses; /* With the lost ones, like their time. */
	int64_t total_ns;
	int64_t unfinished;
	int64_t gc_cpu_ns; /* The sums of its samples. */
	int64_t process_cpu_ns;
	bool was_before_tracing_line; /* Its attach was. */
};

typedef VECTOR(struct delivered) delivered_list;

/* Makes an empty host, on which a test can boot processes. */
void replay_prepare(void);
void replay_start(struct replay_options options);
/* Ends an interval, at which gctrace reads the overflow totals. */
void replay_sync(void);
/* Stops the tracer and frees it. Asserts that every instance was detached, and
 * that no probe, plan, map entry, timer or descriptor is left. */
void replay_stop(void);
/* Asserts the same of a tracer that runs on after all processes have gone. */
void replay_assert_idle(void);

const delivered_list *replay_delivered(void);
const char *replay_log(void);
size_t replay_probes(void);
/* Returns the events since the last call, a line for each. Instances are named
 * by letters, in the order of their attach. */
const char *replay_take_events(void);

#define assert_events(lines) assert_string_equal(replay_take_events(), lines)
