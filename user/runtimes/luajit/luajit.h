/* What the parts of LuaJIT's support share. */
#pragma once

#include "bpf/runtimes/luajit/abi.h"
#include "runtimes/runtime.h"

/* Tarantool's own counters that follow each other from `own_freed` on. */
enum own_counter {
	OWN_FREED,
	OWN_ALLOCATED,
	OWN_UNITS,
	OWN_TABLES = OWN_UNITS + GCS_COUNT,
	OWN_USERDATA,
	OWN_CDATA,
	OWN_COUNTERS
};

/* sites.c */
struct luajit_code {
	struct binary *binary;
	const struct routine *api;  /* lua_gc */
	const struct routine *step; /* lj_gc_step */
	const struct routine *unit; /* gc_onestep */
	int64_t vmstate;
	int64_t in_collector; /* What the step stores there. */
};

int luajit_find_collector(struct luajit_code *code, struct problem *problem);
int luajit_probe_pauses(const struct luajit_code *code, struct plan *plan,
			struct problem *problem);
/* Adds the counters' probes. Returns a bit for each total that they keep. */
uint32_t luajit_probe_counters(const struct luajit_code *code,
			       struct plan *plan);

/* poll.c */
enum object_kind {
	CDATA, /* In the order of LuaJIT's type tags. */
	TABLES,
	USERDATA,
	OBJECT_KINDS
};

/* Each total and each kind of object has an exact counter and an estimate. */
#define LUAJIT_COUNTERS (2 * (LUAJIT_TOTALS + OBJECT_KINDS))
extern const struct counter_def *const luajit_counters[LUAJIT_COUNTERS];

void luajit_poll(const struct poll *poll, counter_list *sample);

/* advice.c */
void luajit_advise(const struct process *process, advice_list *list);
