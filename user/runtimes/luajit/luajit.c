/* LuaJIT, with OpenResty's and Tarantool's forks. The layout of its state
 * differs in each, so it is read off the code that uses it. */
#include "runtimes/luajit/luajit.h"

#include <stdio.h>
#include <string.h>

#include "base/units.h"

#define BANNER "LuaJIT "
/* Since June 2020 the allocator and then the collector open global_State. */
#define TOTAL_IN_NEWER_LAYOUT 16
#define STRINGS_BEFORE_VMSTATE 20
#define STRINGS_IN_OLDER_LAYOUT 12
#define WORD ((int64_t)sizeof(uint64_t))

enum luajit_limit {
	LIMIT_NO_JIT_COUNTS,
	LIMIT_NO_DEEP_COUNTS
};

/* NULL if the file has none for a major version up to that digit. */
static const char *find_banner(const struct binary *binary, char highest)
{
	char text[] = BANNER "2.";
	uint64_t found = 0;

	for (char *major = text + strlen(BANNER); !found && *major <= highest;
	     ++*major)
		found = binary_find_text(binary, text, false, 0);
	return binary_string(binary, found);
}

/* Any Lua exports lua_gc, so only LuaJIT's own API warrants the searches for
 * versions that do not exist yet. */
static bool recognise(struct binary *binary, struct plan *plan)
{
	const char *banner = NULL;

	if (binary_symbol(binary, "luaJIT_setmode"))
		banner = find_banner(binary, '9');
	else if (binary_symbol(binary, "lua_gc"))
		banner = find_banner(binary, '2');
	if (!banner)
		return false;
	banner += strlen(BANNER);
	snprintf(plan->version, sizeof(plan->version), "%.*s",
		 (int)strcspn(banner, " "), banner);
	return true;
}

/* Its size is 0 if the routine loads no field of its first argument. */
static struct access first_load_from_argument(const struct routine *routine)
{
	struct access field;

	VECTOR_FOREACH(instruction, &routine->code)
		if (instruction->address >= routine->entry &&
		    field_access(routine, instruction, &field) &&
		    field.is_move && field.reads &&
		    field.base_is_first_argument)
			return field;
	return (struct access){ 0 };
}

/* The offset of the one byte that the routine touches, or 0. */
static int64_t only_byte_field(const struct routine *routine)
{
	struct access field;
	int64_t offset = 0;

	VECTOR_FOREACH(instruction, &routine->code) {
		if (!field_access(routine, instruction, &field) ||
		    field.size != 1)
			continue;
		if (offset && offset != field.at)
			return 0;
		offset = field.at;
	}
	return offset;
}

static int find_layout(const struct luajit_code *code,
		       struct luajit_layout *layout, struct problem *problem)
{
	struct access load = first_load_from_argument(code->api);
	int64_t state = only_byte_field(code->step), width, total, strings;

	width = load.size;
	/* The total and the threshold, then the current white. */
	total = state - 2 * width - 1;
	strings = total == TOTAL_IN_NEWER_LAYOUT ?
			  code->vmstate - STRINGS_BEFORE_VMSTATE :
			  STRINGS_IN_OLDER_LAYOUT;
	if ((width != WORD && width != WORD / 2) || load.at != 2 * width ||
	    total < TOTAL_IN_NEWER_LAYOUT || total % width ||
	    state >= LUAJIT_COPY_BYTES || strings < STRINGS_IN_OLDER_LAYOUT ||
	    strings >= LUAJIT_COPY_BYTES - WORD)
		return FAIL(problem, "its state is not laid out as expected");
	*layout = (struct luajit_layout){
		.global = (uint16_t)load.at,
		.width = (uint16_t)width,
		.total = (uint16_t)total,
		.state = (uint16_t)state,
		.strings = (uint16_t)strings,
		.vmstate = (uint16_t)code->vmstate,
		.in_collector = (uint32_t)code->in_collector,
	};
	return 0;
}

static bool loads_word(const struct routine *routine, int base, int64_t offset)
{
	struct access field;

	VECTOR_FOREACH(instruction, &routine->code)
		if (field_access(routine, instruction, &field) && field.reads &&
		    field.base == base && access_covers(&field, offset, WORD))
			return true;
	return false;
}

/* The first of so many words in a row that it loads, from `from` on; or 0. */
static uint16_t first_run(const struct routine *routine, int base, int64_t from,
			  int words)
{
	int run = 0;

	for (int64_t offset = from; offset < 8 * KIB; offset += WORD) {
		run = loads_word(routine, base, offset) ? run + 1 : 0;
		if (run == words)
			return (uint16_t)(offset - (words - 1) * WORD);
	}
	return 0;
}

/* luaM_metrics copies Tarantool's counters out of the state. Compilers shuffle
 * them through vector registers, so only the places that it reads are used:
 * the counters' order in the state has never changed. */
static void find_own_counters(struct binary *binary,
			      struct luajit_layout *layout)
{
	const struct routine *getter = routine_named(binary, "luaM_metrics");
	struct access load = getter ? first_load_from_argument(getter) :
				      (struct access){ 0 };
	uint16_t hits, freed, restores;
	int base;

	if (!load.size || getter->code.count > 256)
		return;
	base = load.loaded;
	hits = first_run(getter, base, 2 * WORD, 2);
	freed = first_run(getter, base, layout->total + WORD, OWN_CDATA);
	if (!hits || hits >= layout->total || !freed)
		return;
	layout->own_hits = hits;
	layout->own_freed = freed;
	layout->own_cdata = loads_word(getter, base, freed + OWN_CDATA * WORD);
	/* Two sizes of the JIT's come just before these two. */
	restores = first_run(getter, base, freed + OWN_COUNTERS * WORD, 2);
	while (restores && loads_word(getter, base, restores + 2 * WORD))
		restores += WORD;
	layout->own_restores = restores;
}

static void note_limitations(struct plan *plan, uint32_t totals)
{
	uint32_t jit = 1U << LUAJIT_ABORTS | 1U << LUAJIT_RESTORES;
	uint32_t deep = 1U << LUAJIT_UNITS | 1U << LUAJIT_HITS;

	if ((totals & jit) != jit)
		plan->limitations |= 1U << LIMIT_NO_JIT_COUNTS;
	if (plan->deep && (totals & deep) != deep)
		plan->limitations |= 1U << LIMIT_NO_DEEP_COUNTS;
}

static int plan_by_code(struct binary *binary, struct plan *plan,
			struct problem *problem)
{
	struct luajit_code code = { .binary = binary };
	struct luajit_layout layout;

	if (luajit_find_collector(&code, problem) ||
	    find_layout(&code, &layout, problem) ||
	    luajit_probe_pauses(&code, plan, problem))
		return -1;
	find_own_counters(binary, &layout);
	if (!layout.own_freed) {
		layout.totals = luajit_probe_counters(&code, plan);
		note_limitations(plan, layout.totals);
	}
	PLAN_SET_LAYOUT(plan, layout);
	return 0;
}

static int plan_samples(struct binary *binary, struct plan *plan,
			struct problem *problem)
{
	struct luajit_code code = { .binary = binary };
	struct luajit_layout layout;

	if (luajit_find_collector(&code, problem) ||
	    find_layout(&code, &layout, problem))
		return -1;
	find_own_counters(binary, &layout);
	PLAN_SET_LAYOUT(plan, layout);
	return 0;
}

static bool can_be_sampled(const struct plan *plan)
{
	return ((const struct luajit_layout *)plan->layout)->in_collector;
}

/* A pause's row does not say whether it ended its cycle, and may be lost. */
static void note_state(const void *state, void *memo, counter_list *sample)
{
	const struct luajit_process *process = state;

	(void)memo;
	if (process->after_cycle)
		sample_add(sample, &counter_heap_bytes,
			   (int64_t)process->after_cycle);
}

static const char *const roles[] = {
	[LUAJIT_STEP] = "step",		[LUAJIT_STEP_ASKED] = "step-asked",
	[LUAJIT_FULL] = "full",		[LUAJIT_EXIT] = "exit",
	[LUAJIT_ABORT] = "trace-abort", [LUAJIT_RESTORE] = "trace-exit",
	[LUAJIT_UNIT] = "unit-of-work", [LUAJIT_STRING] = "string",
};
static const char *const generations[] = {
	[LUAJIT_INCREMENTAL] = "incremental", [LUAJIT_FULL_COLLECTION] = "full"
};
static const char *const phases[] = {
	[1 + GCS_PAUSE] = "pause",   [1 + GCS_PROPAGATE] = "propagate",
	[1 + GCS_ATOMIC] = "atomic", [1 + GCS_SWEEPSTRING] = "sweepstring",
	[1 + GCS_SWEEP] = "sweep",   [1 + GCS_FINALIZE] = "finalize",
};
static const char *const causes[] = {
	[LUAJIT_ALLOCATION] = "allocation", [LUAJIT_EXPLICIT] = "explicit"
};
static const char *const failed_checks[] = {
	[LUAJIT_CHECK_STATE] = "the collector is in a state that LuaJIT does "
			       "not have, so those pauses are left out",
	[LUAJIT_CHECK_STRINGS] = "the string table is not where expected, so "
				 "its misses are left out",
};
static const char *const limitations[] = {
	[LIMIT_NO_JIT_COUNTS] =
		"trace aborts or snapshot restores are left out, since their "
		"code was not found; that is right for a build without the JIT",
	[LIMIT_NO_DEEP_COUNTS] = "some of --deep's counts are left out, since "
				 "their functions were not found",
};

const struct runtime luajit_runtime = {
	.name = "luajit",
	.recognise = recognise,
	.plan_by_code = plan_by_code,
	.remedy = "use a LuaJIT 2 that exports the Lua API and is built "
		  "without link-time optimisation",
	.hot = true,
	.forks = true,
	.roles = NAMES(roles),
	.generations = NAMES(generations),
	.phases = NAMES(phases),
	.causes = NAMES(causes),
	.counters = NAMES(luajit_counters),
	.failed_checks = NAMES(failed_checks),
	.limitations = NAMES(limitations),
	.samples = { plan_samples, can_be_sampled, NULL, NULL },
	.poll = luajit_poll,
	.measures = { .note_state = note_state },
	.advise = luajit_advise,
};
