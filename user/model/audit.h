/* The audit compares the collections that the probes saw in a process with the
 * runtime's own count of them, which is read without any probe. Otherwise a
 * misplaced probe would pass for a process that never collects.
 *
 * The two counts start at different times, so their difference, the offset, is
 * not known at first. In a healthy process it never changes. Each reading
 * narrows the range that the offset can lie in, and a reading that does not fit
 * that range shows a gap. */
#pragma once

#include "model/process.h"

enum audit_verdict {
	NOT_AUDITED,
	AUDIT_AGREES,
	AUDIT_DIFFERS,
};

/* What the audit has found in a process's whole run so far, live or saved. */
struct audit_result {
	enum audit_verdict verdict;
	int64_t gap; /* Collections by which the two counts differ. */
	/* Collections that a new process made before it had its probes. */
	int64_t untimed;
};

struct audit_result audit_result_of(const struct process *process);
bool audit_differs(const struct process *process);
/* "agrees" or "differs", or NULL for a process that is not audited. */
const char *audit_verdict_name(const struct process *process);

struct audit_reading {
	int64_t own; /* The runtime's count. */
	/* The probes' count, just before and just after that was read. */
	int64_t probed_before;
	int64_t probed_after;
	/* The most collections that one side can have counted before the other
	 * does, because they are in progress. */
	int64_t slack;
	/* No pause was in progress, so the offset is probably exact. */
	bool at_rest;
	/* The runtime's count may leave out some that the probes see. */
	bool is_partial;
	/* If this differs from the last reading's, the runtime may have dropped
	 * part of its count, as Python does when a subinterpreter ends. */
	uint64_t scope;
	/* If this differs, other counters are being added up, so the comparison
	 * starts afresh. */
	uint64_t sources;
};

/* The comparison for one process. Start it with audit_new(). */
struct audit {
	/* The runtime's count at the process's start, or UNKNOWN. */
	int64_t own_at_start;
	struct audit_reading last; /* Its `own` is UNKNOWN before the first. */
	bool has_range;
	int64_t lowest_offset;
	int64_t highest_offset;
	int64_t likely_offset;
	bool offset_is_settled;
	bool awaits_file;
	/* Readings in a row at which the probes had seen too few, or too many.
	 */
	int shortfalls;
	int excesses;
	int64_t gap; /* Not 0 once a gap has lasted. It never falls. */
};

struct audit audit_new(int64_t own_at_start);
/* Notes that the probes were in place before the process's first collection.
 * Does nothing after a reading, or if own_at_start is not known. */
void audit_expect_all(struct audit *audit, int64_t slack);
/* Notes that a file which may collect had no probes yet at the next reading, or
 * at the end. What the probes have missed by then is untimed, and no fault. */
void audit_await_file(struct audit *audit);
/* Compares a reading, and adds the counters that report on it to the sample. */
void audit_add(struct audit *audit, const struct audit_reading *reading,
	       counter_list *sample);
/* Ends the audit. `own_at_exit` is the runtime's count as the process exited,
 * or UNKNOWN; `probed` is all that the probes saw. */
void audit_end(struct audit *audit, int64_t own_at_exit, int64_t probed,
	       int64_t slack, counter_list *sample);
/* Whether the last reading showed a gap that the next should confirm. */
bool audit_is_in_doubt(const struct audit *audit);
