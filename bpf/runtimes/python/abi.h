/* What the handlers in probes.bpf.c share with user/runtimes/python/. */
#pragma once

#include "bpf/abi.h"

#define GENERATIONS 3
#define STATE_COPY_BYTES 256
#define STATS_RECORD_BYTES 24
#define RING_RECORD_BYTES 64
#define OBJECT_COPY_BYTES 512

enum python_role {
	PYTHON_ENTRY,
	PYTHON_EXIT,
	PYTHON_STOP_WORLD,
	PYTHON_START_WORLD,
	PYTHON_USDT_START,
	PYTHON_USDT_DONE,
	PYTHON_GARBAGE
};
enum python_phase {
	PYTHON_MARK = 1
};
/* One more than CPython's _PyGC_Reason. */
enum python_cause {
	PYTHON_THRESHOLD = 1,
	PYTHON_SHUTDOWN,
	PYTHON_EXPLICIT
};
enum python_counter {
	PYTHON_EXAMINED_EST,
	PYTHON_COLLECTED_EST,
	PYTHON_COUNTERS
};
enum python_check {
	PYTHON_CHECK_STATE,
	PYTHON_CHECK_STATS,
	PYTHON_CHECK_ARGUMENTS,
	PYTHON_CHECK_LISTS,
	PYTHON_CHECK_FRAMES,
	PYTHON_CHECK_GARBAGE
};

enum python_line_format {
	PYTHON_LINES_3_8,
	PYTHON_LINES_3_10,
	PYTHON_LINES_3_11
};

/* The way from a thread's state to the code that it runs. */
struct python_frames {
	unsigned short current_thread; /* In _PyRuntime; only 3.8 needs it. */
	unsigned short top; /* In the thread's state. 0 if none is known. */
	unsigned short top_in_c_frame;

	/* In a frame. It has an owner from 3.11. */
	unsigned short frame_bytes;
	unsigned short previous;
	unsigned short code;
	unsigned short instruction;
	unsigned short owner;
	unsigned short copy_index; /* Which of `copies` it runs. */

	/* In a code object. The last three are 0 where there is none. */
	unsigned short code_bytes;
	unsigned short file;
	unsigned short function;
	unsigned short first_line;
	unsigned short lines;
	unsigned short bytecode;
	unsigned short first_traceable;
	unsigned short copies; /* Of the bytecode, one for each thread. */

	unsigned short type; /* In any object. */
	/* In a string: where its characters start, and the lowest bit of their
	 * width in its flags. */
	unsigned short ascii_text;
	unsigned short wide_text;
	unsigned char width_bit;

	unsigned char line_format;
	_Bool through_c_frame; /* `top` leads to one, in 3.11 and 3.12. */
	_Bool has_serial_numbers;
};

/* The way from an interpreter to its threads' states. */
struct python_threads {
	unsigned short first;  /* In the interpreter. 0 if it is not known. */
	unsigned short id;     /* In a thread's state: its pthread_t. */
	unsigned short status; /* In a thread's state. 0 before 3.12. */
};

/* For samples. Both addresses are the process's. */
struct python_watch {
	__u64 runtime;
	__u64 newest_interpreter; /* The pointer to it. */
	__u64 next;		  /* In an interpreter. */
};

struct python_layout {
	unsigned int state; /* The collector's state, in the interpreter's. */
	/* Of _PyRuntime, the entry's argument. 0 if that is not known. */
	unsigned int runtime_bytes;
	unsigned short interpreter; /* In the thread's state. */

	/* In the collector's state. The last five are 0 where there is none. */
	unsigned short enabled;
	unsigned short generations;
	unsigned short stats;
	unsigned short collecting;
	unsigned short padding;	    /* Before `generations`, in most builds. */
	unsigned short own_address; /* A pointer to `generations`. */
	unsigned short long_lived_total;
	unsigned short heap_size;
	unsigned short phase;

	/* From 3.15 `stats` points to a block of rings, of this size. */
	unsigned short ring_bytes;
	unsigned short ring_start[GENERATIONS];
	unsigned short ring_index[GENERATIONS];

	_Bool state_in_runtime; /* 3.8 keeps it in _PyRuntime. */
	/* From 3.13 the function is given a reason, and may do nothing. */
	_Bool decides_inside;
	_Bool incremental;
	_Bool free_threaded;
	/* The version is newer than any known, and is read like the newest. */
	_Bool is_guess;
	/* The table for debuggers is laid out differently, so its entries for
	 * frames cannot be told from their neighbours. */
	_Bool table_has_moved;

	struct python_frames frames;
	struct python_threads threads;
};
