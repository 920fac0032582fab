/* What gctrace needs to know about a runtime, and the table of them all. */
#pragma once

#include "model/counters.h"
#include "runtimes/plan.h"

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

/* A traced process's memory. */
struct memory_reader {
	bool (*read)(const struct memory_reader *reader, uint64_t address,
		     void *into, size_t size);
	int pid;
};

struct runtime {
	const char *name; /* Its handlers are bpf/NAME.bpf.c. */

	/* Quick, since every file on the host is asked. Fills in the
	 * version. */
	bool (*recognise)(struct binary *binary, struct plan *plan);
	/* These two fill in the rest of the plan. Either may be NULL. */
	int (*plan_by_code)(struct binary *binary, struct plan *plan,
			    struct problem *problem);
	int (*plan_by_usdt)(struct binary *binary, struct plan *plan,
			    struct problem *problem);
	const char *remedy; /* For a file that both refuse. */
	const char *usdt_limits;

	/* For the numbers in its sites and its records. */
	struct names roles;
	struct names generations;
	struct names phases;
	struct names causes;
	struct names counters;
	struct names failed_checks;
	struct names
		limits; /* What a file cannot give, each with its remedy. */

	/* Optional. When tracing stops, reads what no probe has reported yet.
	 * `state` is the image's. */
	void (*last_sample)(const struct plan *plan, const void *state,
			    const struct memory_reader *memory,
			    counter_list *counters);
};

extern const struct runtime *const runtimes[];
extern const size_t runtime_count;

#define ALL_RUNTIMES UINT32_MAX
