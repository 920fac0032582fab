/* What the rules of advice weigh, and how they word it. */
#pragma once

#include "base/log.h"
#include "model/cost.h"
#include "runtimes/advice/advice.h"
#include "runtimes/runtime.h"

/* A pause of this length is felt as a stall. */
#define LONG_NS (10 * MILLISECOND)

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

/* A setting in force, or UNKNOWN. */
int64_t setting_of(const struct process *process,
		   const struct counter_def *setting);
/* The CPUs that the process's cgroup allows it: infinite if it sets no limit.
 */
double cpu_quota(const struct process *process);
/* The percentage that GC took of the process's CPU. It is 0 if that is not
 * known, or if the process was so nearly idle that the share does not matter.
 */
double gc_cpu_share(const struct process *process);
/* How much more memory the process's cgroup allows it, with a tenth kept in
 * reserve. It is infinite if there is no limit. */
double spare_memory(const struct process *process);

/* Its VERSION_NUMBER(), or 0 if that is not known. */
int release_of(const struct process *process);

struct label time_label(double ns);
/* "40 seconds", "3 hours" */
struct label rough_time_label(double seconds);
struct phrase {
	char text[96];
};
/* "40ms each and 1.20s in all, 12.0% of the time" */
struct phrase cost_phrase(const struct process *process, struct tally tally);

struct remedy {
	char text[sizeof((struct advice){ 0 }.remedy)];
};

struct remedy remedy_of(const char *format, ...) PRINTF_LIKE(1);
/* The format is the evidence's. */
void advice_add(advice_list *list, const char *id, const char *remedy,
		const char *format, ...) PRINTF_LIKE(4);

/* memory.c */
void advise_on_rising_heap(const struct process *process, advice_list *list);
void advise_on_death(const struct process *process, advice_list *list);
