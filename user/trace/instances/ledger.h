/* Keeps the books for an instance that is sampled: what its runtime and its
 * samples have counted, against what has been reported. A long pause is
 * reported by itself, and the rest goes out as estimates. Does no I/O. */
#pragma once

#include "runtimes/own_count.h"

struct ledger_line {
	int64_t collections;
	int64_t paused_ns;
};

/* One line for each generation. */
struct ledger_page {
	struct ledger_line lines[MAX_GENERATIONS];
};

/* All zeroes is empty, and has no starting point yet. */
struct ledger {
	bool has_start;
	bool has_own_time; /* The runtime's times take the samples' place. */
	uint64_t scope;
	struct ledger_page counted;
	struct ledger_page reported;
};

/* For a program that has been watched since it began. */
void ledger_start_at_zero(struct ledger *ledger);
/* The runtime's totals. The first sets the starting point, if there is none. A
 * process that had `at_fork` collections at its fork is owed those since. */
void ledger_add_reading(struct ledger *ledger, const struct own_count *count,
			int64_t at_fork);
/* What BPF has added up, and its copy of those words, which may be stale. */
void ledger_add_samples(struct ledger *ledger,
			const struct sampled_totals *sampled,
			const struct count_words *words);
void ledger_note_pause(struct ledger *ledger, size_t generation, int64_t ns);
int64_t ledger_collections(const struct ledger *ledger);
/* Returns what is owed, and takes it as reported. `in_progress` has the time of
 * long pauses that will be noted later. */
struct ledger_page ledger_settle(struct ledger *ledger,
				 const struct ledger_page *in_progress);
