/* What the rules of advice weigh, and how they word it. */
#pragma once

#include "base/log.h"
#include "runtimes/advice/advice.h"

/* Some of a process's pauses. A file can make its figures anything, so these
 * are doubles, which do not overflow. What is not known counts as 0. */
struct tally {
	double collections;
	double pauses;
	double wall_ns;
	/* The wall time, less the share that such pauses spent off the CPU. */
	double work_ns;
};

/* In each of these, NULL stands for all generations. */
struct tally tally_generation(const struct process *process,
			      const char *generation);
/* Those whose name matches a pattern, as in the shell. */
struct tally tally_causes(const struct process *process, const char *generation,
			  const char *pattern);
struct tally tally_phases(const struct process *process, const char *generation,
			  const char *pattern);
struct tally tally_sum(struct tally one, struct tally other);
/* Snapshots have none, and neither have some USDT probes. */
bool has_causes(const struct process *process);

double known(int64_t figure);
/* 0 if the whole is. */
double ratio(double part, double whole);
double per_second(const struct process *process, double count);
double percent_of_run(const struct process *process, double ns);

/* Each does enough work to be felt as a stall. */
bool are_long(struct tally tally);
/* They are long, or between them they take a noticeable part of the run. */
bool are_costly(const struct process *process, struct tally tally);

/* For a version of "3.13.1", 313. 0 if it is not known. */
int release_of(const struct process *process);

struct label time_label(double ns);
struct phrase {
	char text[96];
};
/* "40ms each and 1.20s in all, 12.0% of the time" */
struct phrase cost_phrase(const struct process *process, struct tally tally);

/* The format is the evidence's. */
void advice_add(advice_list *list, const char *id, const char *remedy,
		const char *format, ...) PRINTF_LIKE(4);
