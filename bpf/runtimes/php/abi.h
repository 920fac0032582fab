/* What the handlers in probes.bpf.c share with user/runtimes/php/. */
#pragma once

#include "bpf/abi.h"

enum php_role {
	PHP_ENTER,
	PHP_EXIT,
	PHP_BAILOUT
};
enum php_cause {
	PHP_THRESHOLD = 1,
	PHP_EXPLICIT
};
enum php_counter {
	PHP_BUFFERED,
	PHP_COUNTERS
};
enum php_check {
	PHP_CHECK_COLLECTED,
	PHP_CHECK_FRAMES
};

/* Each is 0 if it was not found. */
struct php_layout {
	__u64 globals; /* An address in the file, like the next two. */
	__u64 current_frame;
	__u64 heap; /* Of the pointer to the allocator's heap. */
	__u64 used; /* In that heap, like the next. */
	__u64 limit;
	/* Where a function keeps its file's name. It is 0 too without
	 * `current_frame`. */
	unsigned short function_file;
};

/* The start of gc_globals, from the flag that gc_enabled() returns. It has not
 * changed since 7.4. */
struct php_globals {
	_Bool enabled;
	_Bool other_flags[3];
	unsigned int free_list;
	unsigned int first_unused;
	unsigned int threshold;
	unsigned int buffer_size;
	unsigned int roots;
	unsigned int runs;
	unsigned int collected;
};
