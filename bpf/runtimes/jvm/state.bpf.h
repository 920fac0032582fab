/* HotSpot: what is kept for a thread. */
#pragma once

#include "bpf/hit.bpf.h"

struct operation {
	__u8 kind;
	__u8 generation;
};

struct safepoint {
	__u64 start; /* 0 outside one, or if its start was not seen. */
	__s64 off_cpu_at_start;
	__u64 load_bias;
	__s64 heap_bytes;
	__u64 stopped;	  /* When all threads had stopped. Only in 8 to 11. */
	__u64 tracers[2]; /* The latest to report the heap before a collection.
			   */
	__u16 plan;
	__u8 phase;
	__u8 earlier_phase; /* Of the last pause, and kept until the next. */
	struct operation operation;
	bool pools_began;
	bool has_workers; /* Other threads have collected too. */
	bool mixed;
};

struct jvm_thread {
	struct safepoint safepoint;
	__u64 stalled_since; /* 0 outside a stall, or if its start was missed.
			      */
};
DEFINE_THREAD_STATE(struct jvm_thread);
