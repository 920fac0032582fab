/* What the handlers in probes.bpf.c share with user/runtimes/ruby/. */
#pragma once

#include "bpf/abi.h"

#define RUBY_DURING_GC 0x20
#define OBJSPACE_COPY_BYTES 0x800
#define FARTHEST_PAST_COUNT 0x28
/* A cause is a trigger plus this many times the reason for a major. */
#define RUBY_TRIGGERS 6

enum ruby_role {
	RUBY_ENTER,
	RUBY_EXIT,
	RUBY_MARKED,
	RUBY_USDT_MARK_BEGIN,
	RUBY_USDT_MARK_END,
	RUBY_USDT_SWEEP_BEGIN,
	RUBY_USDT_SWEEP_END
};
enum ruby_generation {
	RUBY_MINOR,
	RUBY_MAJOR
};
enum ruby_phase {
	RUBY_MARK = 1,
	RUBY_SWEEP = 2,
	RUBY_COMPACT = 4
};
enum ruby_counter {
	RUBY_MARK_NS,
	RUBY_SWEEP_NS,
	RUBY_RUNTIME_NS,
	RUBY_COUNTERS
};
enum ruby_check {
	RUBY_CHECK_COUNTS,
	RUBY_CHECK_POOLS,
	RUBY_CHECK_TOTALS,
	RUBY_CHECK_COVERAGE,
	RUBY_CHECK_FRAMES
};

/* A code's table of ranks has those of its first positions as they are, nine to
 * a word, and then blocks of bits. */
#define DIRECT_RANKS 54
#define RANKS_PER_WORD 9
#define DIRECT_RANK_BYTES 48
#define BLOCK_POSITIONS 512
#define RANK_TABLE_BYTES(positions)                                         \
	((positions) <= DIRECT_RANKS ?                                      \
		 ((positions) + RANKS_PER_WORD - 1) / RANKS_PER_WORD * 8 :  \
		 DIRECT_RANK_BYTES +                                        \
			 ((positions)-DIRECT_RANKS + BLOCK_POSITIONS - 1) / \
				 BLOCK_POSITIONS * 80)

/* For --stacks. All zeroes if it is not known. */
struct ruby_frames {
	unsigned char frame_bytes;
	unsigned char line_bytes; /* Of an entry of the table of lines. */
	/* Before 3.2. A code's fields also lie a word further on then. */
	_Bool has_old_strings;
};

/* Offsets in objspace. From `marked` on, 0 where there is none. */
struct ruby_layout {
	unsigned short bytes; /* How much of it to read. */
	unsigned short flags;
	unsigned short count;
	unsigned short info;
	unsigned short majors; /* The minors are in the word before. */
	unsigned short marked;
	unsigned short compactions;
	unsigned short total_time;
	unsigned short mark_time;
	unsigned short sweep_time;
	unsigned short freed; /* The first pool's, if pools count their own. */
	unsigned short pool_slot_size;
	unsigned short pool_stride;
	unsigned short allocated; /* Any count of objects made. */
	struct ruby_frames frames;
	/* Where 2.7 keeps its execution context, in the file. */
	unsigned long long context;
};

/* As of the end of the last pause. */
struct ruby_process {
	unsigned long long objspace;
	unsigned long long count;
	unsigned long long freed;
	unsigned long long marked;
	unsigned long long marked_by_major; /* By the last that has ended. */
	unsigned long long runtime_ns;
	unsigned char generation;
	unsigned char cause;
	_Bool distrusted;
};
