/* What the handlers in probes.bpf.c share with user/runtimes/luajit/. */
#pragma once

#include "bpf/abi.h"

#define LUAJIT_COPY_BYTES 256
#define LUAJIT_POLLED_STATES 8

enum luajit_role {
	LUAJIT_STEP,
	LUAJIT_STEP_ASKED,
	LUAJIT_FULL,
	LUAJIT_EXIT,
	LUAJIT_ABORT,
	LUAJIT_RESTORE,
	LUAJIT_UNIT,
	LUAJIT_STRING
};
enum luajit_generation {
	LUAJIT_INCREMENTAL,
	LUAJIT_FULL_COLLECTION
};
/* LuaJIT's own numbers. A record's phase is one more. */
enum luajit_state {
	GCS_PAUSE,
	GCS_PROPAGATE,
	GCS_ATOMIC,
	GCS_SWEEPSTRING,
	GCS_SWEEP,
	GCS_FINALIZE,
	GCS_COUNT
};
enum luajit_cause {
	LUAJIT_ALLOCATION = 1,
	LUAJIT_EXPLICIT
};
enum luajit_total {
	LUAJIT_UNITS, /* One for each state. */
	LUAJIT_ALLOCATED = GCS_COUNT,
	LUAJIT_FREED,
	LUAJIT_HITS,
	LUAJIT_MISSES,
	LUAJIT_ABORTS,
	LUAJIT_RESTORES,
	LUAJIT_TOTALS
};
enum luajit_check {
	LUAJIT_CHECK_STATE,
	LUAJIT_CHECK_STRINGS
};

/* Offsets in global_State, but for the first. */
struct luajit_layout {
	unsigned short global; /* In lua_State. */
	unsigned short width;  /* Of a reference and a size: 8 with GC64. */
	unsigned short total;
	unsigned short state;
	unsigned short strings; /* Their number. The hash mask is before it. */
	unsigned short vmstate;
	unsigned int in_collector; /* What `vmstate` then holds. */
	/* Tarantool's own counters; 0 where there are none. */
	unsigned short own_hits;
	unsigned short own_freed;
	unsigned short own_restores;
	unsigned int own_cdata;
	unsigned int totals; /* A bit for each that the probes keep. */
};

struct luajit_process {
	unsigned long long totals[LUAJIT_TOTALS];
	unsigned long long globals[LUAJIT_POLLED_STATES];
	/* The first of those states' heap as its last cycle ended, or 0. */
	unsigned long long after_cycle;
};
