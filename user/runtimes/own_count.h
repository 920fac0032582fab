/* A runtime's own count of its collections, which the audit compares with the
 * probes' (model/audit.h). It is read from the process's memory, by a route
 * that must not depend on any probe being hit. */
#pragma once

#include "runtimes/plan.h"

/* A traced process's memory. It is untrusted, and may change between reads. */
struct memory_reader {
	bool (*read)(const struct memory_reader *reader, uint64_t address,
		     void *into, size_t size);
	int fd;
};

struct count_query {
	const struct plan *plan; /* Its count_layout says where to look. */
	const struct memory_reader *memory;
	/* Add this to an address of the plan's file. */
	uint64_t load_bias;
	/* The base of the first thread's thread-local storage, or 0. */
	uint64_t thread_pointer;
	bool is_fork;	 /* It still has its parent's shared mappings. */
	bool is_sampled; /* The words that only sampling needs are wanted. */
};

enum count_result {
	COUNT_READ,
	/* The runtime has certainly made no collection yet. */
	COUNT_NOT_STARTED,
	/* A read or a check failed this time. It will be tried again. */
	COUNT_UNREADABLE,
	/* As this process is configured, it has no counter that fits. */
	COUNT_NONE,
};

/* By generation. All zeroes is empty. */
struct own_totals {
	uint64_t collections[MAX_GENERATIONS];
	uint64_t paused_ns[MAX_GENERATIONS];
	bool has_time;
	uint64_t last_value; /* These two are own_totals_add's. */
	size_t last_generation;
};

/* Adds a word's value, and returns by how much all collections have risen. */
uint64_t own_totals_add(struct own_totals *totals, struct count_word word,
			uint64_t value);

struct own_count {
	uint64_t collections;
	struct own_totals totals;
	/* The address of the counter's first word. Files that lead to the same
	 * one, as a Go plugin and its host do, are counted once. */
	uint64_t source;
	/* Any number that changes when the runtime may have dropped a part of
	 * its count, as Python does when a subinterpreter ends. */
	uint64_t scope;
	/* It covers only the collections of the process's first thread. */
	bool first_thread_only;
	/* The probes may rightly see collections that it leaves out. */
	bool is_partial;
	/* Where the count is kept, so that BPF can read it at a fork or an
	 * exit. Empty it if those words may be freed while the process runs. */
	struct count_words words;
};

/* `count` starts as zeroes. */
typedef enum count_result read_count_fn(const struct count_query *query,
					struct own_count *count);

/* Reads a pointer. Returns false if that fails. */
bool count_read_pointer(const struct count_query *query, uint64_t address,
			uint64_t *pointer);
/* Adds the number of 4 or 8 bytes at that address to the count of a generation.
 * Returns false if it cannot be read. */
bool own_count_add(struct own_count *count, const struct count_query *query,
		   uint64_t address, size_t width, int generation);
/* The same for a word of any kind. */
bool own_count_add_word(struct own_count *count,
			const struct count_query *query,
			struct count_word word);
