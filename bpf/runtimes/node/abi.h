/* What the handlers in probes.bpf.c share with user/runtimes/node/. */
#pragma once

#include "bpf/abi.h"

#define NODE_REASONS 64
/* In V8's GCTracer, whose current event follows the pointer to its heap. */
#define NODE_TYPE_OFFSET 8
#define NODE_REASON_OFFSET 16

enum node_role {
	NODE_START,
	NODE_STOP,
	NODE_STEP_ENTRY,
	NODE_STEP_EXIT
};
enum node_generation {
	NODE_SCAVENGE,
	NODE_MARK_COMPACT,
	NODE_MINOR_MARK_SWEEP
};
enum node_phase {
	NODE_MARKING_STEP = 1
};
enum node_check {
	NODE_CHECK_TYPE,
	NODE_CHECK_REASON,
	NODE_CHECK_SIZES,
	NODE_CHECK_LIMITS
};
enum node_counter {
	NODE_THREAD_CPU,
	NODE_COUNTERS
};

/* Offsets. Each is 0 if it was not found. */
struct node_heap_layout {
	/* In GCTracer: the bytes in use before a collection, and then after. */
	unsigned int sizes;
	unsigned int semi_space_limit; /* In Heap, like the next. */
	/* Points to what holds the next. If this is 0, the heap itself does. */
	unsigned int limits;
	unsigned int old_space_limit;
};

struct node_layout {
	unsigned char has_causes;
	/* For each of this file's reasons, the number of its name, or 0. */
	unsigned char causes[NODE_REASONS];
	struct node_heap_layout heap;
};

/* For samples: addresses in the main thread's isolate. */
struct node_watch {
	__u64 gc_state;
	__u64 count;
	__u64 vm_state; /* 0 if it was not found. */
};

struct node_process {
	/* The helpers' CPU time in collections, and how far their whole CPU
	 * time had come when that was last raised. */
	unsigned long long helpers_ns;
	unsigned long long helpers_counted_to;
	unsigned long long allocated;
	/* The main thread's, in bytes. Each is 0 until it is known. */
	unsigned long long after_mark_compact;
	unsigned long long semi_space_limit;
	unsigned long long old_space_limit;
	/* The first of the latest samples that found the isolate in GC and the
	 * heap not, or 0; and the heap's count of collections then. */
	unsigned long long busy_since;
	unsigned int count_when_busy;
	unsigned long long last_busy; /* The last of those samples. */
};
