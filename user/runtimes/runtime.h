/* What gctrace needs to know about a runtime, and the table of them all. */
#pragma once

#include "base/text.h"
#include "model/counters.h"
#include "runtimes/advice/advice.h"
#include "runtimes/census/census.h"
#include "runtimes/measure.h"
#include "runtimes/samples.h"
#include "runtimes/stacks.h"

struct names {
	const char *const *items;
	size_t count;
};

#define NAMES(array)                     \
	{                                \
		array, ARRAY_SIZE(array) \
	}

/* NULL for a number that has no name. */
const char *name_at(const struct names *names, size_t number);

#define POLL_MEMO_BYTES 1024

struct poll {
	const struct plan *plan;
	const void *state;		    /* The instance's own. */
	const struct memory_reader *memory; /* NULL when it is out of reach. */
	void *memo;	 /* Zeroes at first, and kept from poll to poll. */
	bool from_start; /* The program has been observed since it began. */
	bool is_sampled; /* No probe has counted anything. */
};

/* Adds what no probe reports with a pause: changes since the last poll. */
typedef void poll_fn(const struct poll *poll, counter_list *sample);

struct runtime {
	const char *name; /* Its handlers are in bpf/runtimes/NAME/. */
	/* The program that runs its scripts, if not NAME. */
	const char *launcher;
	bool runs_no_scripts; /* It is compiled into each application. */

	/* Quick, since every file on the host is asked. Fills in the
	 * version. */
	bool (*recognise)(struct binary *binary, struct plan *plan);
	/* These two fill in the rest of the plan. Either may be NULL. */
	int (*plan_by_code)(struct binary *binary, struct plan *plan,
			    struct problem *problem);
	int (*plan_by_usdt)(struct binary *binary, struct plan *plan,
			    struct problem *problem);
	bool prefers_usdt;  /* Its probes are as good a bracket as its code. */
	const char *remedy; /* For a file that both refuse. */
	const char *usdt_limitations;
	/* Its probes are hit so often that it is probed only on request, and
	 * never through probes on its file. */
	bool hot;
	/* It is often set to move its code, so even --probe-files spares it. */
	bool moves_code;
	/* Its programs fork workers, which must inherit the probes. */
	bool forks;
	/* How a worker's command line starts, for startup.only_workers. */
	const char *worker_title;

	/* For the numbers in its sites and its records. */
	struct names roles;
	struct names generations;
	struct names phases;
	struct names causes;
	struct names failed_checks;
	/* What a file cannot give, each with its remedy. */
	struct names limitations;

	/* All that it reports. Those in its handlers' records come first, in
	 * the order of their numbers there. */
	struct counter_defs counters;

	/* Optional, for the audit. The first fills in an accepted plan's
	 * count_layout, and says whether the file has a count. The second reads
	 * it, on a worker thread. */
	bool (*plan_count)(struct binary *binary, struct plan *plan);
	read_count_fn *read_count;
	uint8_t max_collections_per_pause; /* 0 means 1. */
	/* A file that is loaded later may bring a copy of the collector. */
	bool has_plugins;

	struct sample_hooks samples; /* Optional, for --method sample. */
	struct stack_hooks stacks;   /* Optional, for --stacks. */

	/* Optional. The first is called about once an interval and when an
	 * instance ends. The second, only when tracing stops. */
	poll_fn *poll;
	poll_fn *last_poll;

	struct measures measures;
	struct census_taker census; /* Optional, for `gctrace heap`. */

	/* Optional. Adds the advice that a process's figures have earned. */
	void (*advise)(const struct process *process, advice_list *list);
	/* Optional, for a runtime that says when it has run out of heap. Adds
	 * heap-full if it has, in place of a guess from how the process ended.
	 */
	void (*diagnose_full_heap)(const struct process *process,
				   advice_list *list);
	/* Optional. The time in pauses for which its own advice gives another
	 * cause than a lack of CPU. */
	double (*explained_wait_ns)(const struct process *process);
};

extern const struct runtime *const runtimes[];
extern const size_t runtime_count;

/* NULL for one that this gctrace does not know, as a saved file may name. */
const struct runtime *runtime_named(const char *name);
/* One of that runtime's counters, or a shared one. NULL if there is none. */
const struct counter_def *runtime_counter(const char *runtime,
					  const char *name);
/* Whether the program, given without its folders, is one such as python3, whose
 * arguments name the application. */
bool starts_with_launcher(const char *command, const char *runtime);

#define VERSION_NUMBER(major, minor) (1000 * (major) + (minor))
/* Returns the VERSION_NUMBER() of a text such as "3.1.2", or 0 if it has no
 * number. */
int version_number(const char *text);

#define ALL_RUNTIMES UINT32_MAX
