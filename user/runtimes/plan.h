/* A plan says where to probe one file, and holds the offsets that its handlers
 * need. It is plain data, because it crosses a pipe from the analysis. */
#pragma once

#include "binary/query.h"
#include "bpf/abi.h"

#define MAX_SITES 64
#define COUNT_LAYOUT_WORDS 16
#define MAX_PLAN_RANGES 12
#define CENSUS_LAYOUT_WORDS 8

enum method {
	METHOD_BEST,
	METHOD_CODE,
	METHOD_USDT,
	METHOD_USDT_PARTIAL,
	METHOD_SAMPLE,
	METHOD_COUNT
};

struct site {
	uint64_t offset; /* In the file, like the semaphore. */
	uint64_t semaphore;
	uint64_t address;
	union cookie cookie; /* Its role and argument. */
	/* At a probed call, many kernels kill a process that has a shadow
	 * stack. */
	uint64_t is_call;
};

/* When it becomes safe to probe a process. Until its runtime has started, a
 * process may copy its own code, and a copied breakpoint kills it. */
struct startup {
	/* The runtime itself can be set to make such a copy. */
	uint32_t copies_code;
	/* Only processes with the runtime's worker_title get probes. */
	uint32_t only_workers;
	/* The address of a byte that is 1 once the copy is over, or 0. */
	uint64_t flag;
};

#define MAX_SYMBOL_BYTES (256 << 20)

/* The bytes of the file that name a compiled program's frames, if any do. */
struct symbol_range {
	uint64_t offset;
	uint64_t size;
	uint64_t layout[4]; /* The runtime's own structure. */
};

struct plan {
	uint32_t runtime; /* Its place in the table of runtimes. */
	uint32_t method;
	char version[32]; /* Empty if the file does not say. */
	/* It may yet load a library that collects in its place. */
	uint32_t collector_is_pluggable;
	uint32_t deep; /* Given to the planner: --deep's probes are wanted. */
	uint32_t garbage; /* The same for --garbage. */
	/* A bit for each of the runtime's limitations that applies. */
	uint32_t limitations;
	uint32_t allows_shadow_stack;
	struct startup startup;
	uint32_t site_count;
	struct site sites[MAX_SITES];
	uint64_t layout[LAYOUT_WORDS];
	/* The way to the runtime's own count of collections: see own_count.h.
	 */
	uint64_t has_count;
	uint64_t count_layout[COUNT_LAYOUT_WORDS];
	/* For samples of stacks. Those that are not in use have no size. */
	struct code_range gc_code[MAX_PLAN_RANGES];
	/* The way to its objects and their names: see census/census.h. */
	uint64_t census_layout[CENSUS_LAYOUT_WORDS];
	struct symbol_range symbols;
	uint64_t first_address; /* That of the file's first byte. */
	/* From the start of its first segment of code to the end of its last.
	 */
	struct {
		uint64_t address;
		uint64_t offset;
		uint64_t size;
	} code;
};

const char *method_name(enum method method);
bool plan_probes_a_call(const struct plan *plan);

/* Each makes a site's cookie: its role, and what site_argument() will give the
 * handler there. With the first, that is nothing. */
union cookie site_role(int role);
union cookie argument_constant(int role, int32_t value);
/* A C function's argument, counted from 0, at a call of it. */
union cookie argument_number(const struct binary *binary, int role,
			     int position);
/* The same for a word of a Go function's arguments. */
union cookie argument_of_go(const struct binary *binary, int role,
			    int position);
/* The structure whose field is accessed. */
union cookie argument_base(int role, const struct access *field);

int plan_add_site(struct plan *plan, const struct binary *binary,
		  const struct instruction *instruction, union cookie cookie,
		  struct problem *problem);
/* Adds the cheapest site at which the routine has its arguments in place. Fails
 * if no call can reach it, since that probe would never be hit. */
int plan_add_entry(struct plan *plan, const struct routine *routine, int role,
		   struct problem *problem);
/* The same for a routine that has a symbol. */
int plan_add_symbol(struct plan *plan, struct binary *binary,
		    const char *symbol, int role, struct problem *problem);
/* Adds a site for each return. Only with `needs_result` is it sure to be the
 * return itself, which costs more on x86-64. */
int plan_add_exits(struct plan *plan, const struct routine *routine, int role,
		   bool needs_result, struct problem *problem);
/* Adds the routine's entry, and its exits without their result. */
int plan_add_bracket(struct plan *plan, const struct routine *routine,
		     int entry_role, int exit_role, struct problem *problem);
/* Makes the argument of every site with that role the address that a global has
 * in the process. For 0 that is the load bias: how far the file was moved. */
int plan_pass_global(struct plan *plan, const struct binary *binary, int role,
		     uint64_t global, struct problem *problem);
/* Adds each site of a USDT probe, with its first argument. */
int plan_add_usdt(struct plan *plan, struct binary *binary,
		  const char *provider, const char *name, int role,
		  struct problem *problem);

#define COPY_INTO_PLAN(space, value)                                         \
	do {                                                                 \
		_Static_assert(sizeof(value) <= sizeof(space), "too large"); \
		memcpy(space, &(value), sizeof(value));                      \
	} while (0)
#define PLAN_SET_LAYOUT(plan, value) COPY_INTO_PLAN((plan)->layout, value)
#define PLAN_SET_COUNT_LAYOUT(plan, value) \
	COPY_INTO_PLAN((plan)->count_layout, value)
