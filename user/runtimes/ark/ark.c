/* ArkCompiler's runtime, libarkruntime: the symbols of each release, and the
 * names of its numbers. Every probe is on a function's entry. */
#include <stdio.h>
#include <string.h>

#include "bpf/runtimes/ark/abi.h"
#include "runtimes/runtime.h"

/* Parts of mangled names. The namespace was renamed in 5.0. */
#define PANDA "_ZN5panda"
#define ARK "_ZN3ark"
#define RUN_PHASES(space) (space "3mem2GC9RunPhasesERNS_6GCTaskE")
#define COLLECTION_TIMER(space, member) (space "3mem13GCScopedStats" member)
#define PAUSE_TIMER(space, member) (space "3mem18GCScopedPauseStats" member)
#define RENDEZVOUS(space, member) (space "10Rendezvous" member)
#define CONSTRUCTOR "C2EPNS0_7GCStatsEPNS0_15GCInstanceStatsE"
#define CONSTRUCTOR_WITH_PHASE CONSTRUCTOR "NS0_14PauseTypeStatsE"
#define DESTRUCTOR "D2Ev"

/* Its task is constant, and has no type. */
#define RUN_PHASES_BEFORE_3_2 PANDA "3mem2GC9RunPhasesERKNS_6GCTaskE"
/* Part of the log's line for a collection, in every release. */
#define LOG_TEXT " LOS objects, "

enum cause {
	INVALID = 1,
	YOUNG,
	PYGOTE_FORK,
	STARTUP_COMPLETE,
	NATIVE_ALLOC,
	THRESHOLD,
	MIXED,
	EXPLICIT,
	OOM,
	CROSSREF
};
#define FIRST_CAUSES \
	INVALID, YOUNG, PYGOTE_FORK, STARTUP_COMPLETE, NATIVE_ALLOC, THRESHOLD

struct release {
	const char *version;
	const char *symbols[ARK_ROLES];
	enum ark_role telltale; /* No other release has its symbol. */
	struct ark_layout layout;
};

static const struct release releases[] = {
	{
		.version = "3.2",
		.symbols[ARK_TASK] = RUN_PHASES(PANDA),
		.symbols[ARK_BEGIN] = COLLECTION_TIMER(PANDA, CONSTRUCTOR),
		.symbols[ARK_END] = COLLECTION_TIMER(PANDA, DESTRUCTOR),
		.symbols[ARK_STOP] = RENDEZVOUS(PANDA, "14SafepointBeginEv"),
		.symbols[ARK_RESUME] = RENDEZVOUS(PANDA, "12SafepointEndEv"),
		.symbols[ARK_LOGGED_BEGIN] = PAUSE_TIMER(PANDA, CONSTRUCTOR),
		.symbols[ARK_LOGGED_END] = PAUSE_TIMER(PANDA, DESTRUCTOR),
		.telltale = ARK_LOGGED_BEGIN,
		.layout.causes = { FIRST_CAUSES, EXPLICIT, OOM },
	},
	{
		.version = "4.1",
		.symbols[ARK_TASK] = RUN_PHASES(PANDA),
		.symbols[ARK_END] = COLLECTION_TIMER(PANDA, DESTRUCTOR),
		.symbols[ARK_PAUSE_BEGIN] =
			PAUSE_TIMER(PANDA, CONSTRUCTOR_WITH_PHASE),
		.symbols[ARK_PAUSE_END] = PAUSE_TIMER(PANDA, DESTRUCTOR),
		.telltale = ARK_PAUSE_BEGIN,
		.layout.causes = { FIRST_CAUSES, MIXED, EXPLICIT, OOM },
	},
	{
		.version = "5.0+",
		.symbols[ARK_TASK] = RUN_PHASES(ARK),
		.symbols[ARK_END] = COLLECTION_TIMER(ARK, DESTRUCTOR),
		.symbols[ARK_PAUSE_BEGIN] =
			PAUSE_TIMER(ARK, CONSTRUCTOR_WITH_PHASE),
		.symbols[ARK_PAUSE_END] = PAUSE_TIMER(ARK, DESTRUCTOR),
		.telltale = ARK_PAUSE_BEGIN,
		.layout.causes = { FIRST_CAUSES, MIXED, EXPLICIT, OOM,
				   CROSSREF },
	},
};

static const struct release *find_release(struct binary *binary)
{
	if (binary_symbol(binary, RUN_PHASES_BEFORE_3_2))
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(releases); i++)
		if (binary_symbol(binary,
				  releases[i].symbols[releases[i].telltale]))
			return &releases[i];
	return NULL;
}

/* A stripped library still exports something from its namespace, so few files
 * are searched for the text. The toolchain's other libraries lack that. */
static bool recognise(struct binary *binary, struct plan *plan)
{
	static const char *const namespaces[] = { PANDA, ARK, NULL };
	const struct release *release;

	if (!binary_has_symbol_prefix(binary, namespaces))
		return false;
	release = find_release(binary);
	if (!release)
		return binary_find_text(binary, LOG_TEXT, false, 0);
	snprintf(plan->version, sizeof(plan->version), "%s", release->version);
	return true;
}

static int plan_by_code(struct binary *binary, struct plan *plan,
			struct problem *problem)
{
	const struct release *release = find_release(binary);

	if (binary_symbol(binary, RUN_PHASES_BEFORE_3_2))
		return FAIL(problem, "it is older than 3.2");
	if (!release)
		return FAIL(problem, "the collector's symbols are missing, as "
				     "in a stripped library");
	for (int role = 0; role < ARK_ROLES; role++)
		if (release->symbols[role] &&
		    plan_add_symbol(plan, binary, release->symbols[role], role,
				    problem))
			return -1;
	PLAN_SET_LAYOUT(plan, release->layout);
	return 0;
}

static const char *const roles[] = {
	[ARK_TASK] = "task",
	[ARK_END] = "end",
	[ARK_PAUSE_BEGIN] = "pause-begin",
	[ARK_PAUSE_END] = "pause-end",
	[ARK_BEGIN] = "begin",
	[ARK_STOP] = "stop",
	[ARK_RESUME] = "resume",
	[ARK_LOGGED_BEGIN] = "logged-begin",
	[ARK_LOGGED_END] = "logged-end",
};
static const char *const generations[ARK_TYPES] = { "young", "mixed", "tenured",
						    "full" };
static const char *const phases[1 + ARK_PHASES] = { NULL, "COMMON_PAUSE",
						    "INITIAL_MARK_PAUSE",
						    "REMARK_PAUSE" };
static const char *const causes[] = {
	[INVALID] = "Invalid",
	[YOUNG] = "Young",
	[PYGOTE_FORK] = "PygoteFork",
	[STARTUP_COMPLETE] = "StartupComplete",
	[NATIVE_ALLOC] = "NativeAlloc",
	[THRESHOLD] = "Threshold",
	[MIXED] = "Mixed",
	[EXPLICIT] = "Explicit",
	[OOM] = "OOM",
	[CROSSREF] = "Crossref",
};
static const struct counter_def *const counters[] = {
	[ARK_LOGGED_NS] =
		TIME_COUNTER("logged", .help = "The part of the pause that "
					       "Ark's log counts as paused"),
};

static const char *const failed_checks[] = {
	[ARK_CHECK_TYPE] = "a collection's type is not one that gctrace knows, "
			   "so its generation and cause are left empty",
	[ARK_CHECK_CAUSE] = "a collection's cause is not one that gctrace "
			    "knows, so it is left empty",
	[ARK_CHECK_PHASE] = "a pause's phase is not one that gctrace knows, so "
			    "it is left empty",
	[ARK_CHECK_TASK] = "a collection began outside the probes, so counts "
			   "are lower bounds",
	[ARK_CHECK_NO_PAUSE] = "a collection passed no probe of a pause, so it "
			       "is counted with a pause of 0",
	[ARK_CHECK_ROOM] = "a collection had over 8 pauses, so the generation "
			   "and cause of the later ones are left empty",
};
_Static_assert(ARK_MAX_PAUSES == 8, "a warning states the limit");

const struct runtime ark_runtime = {
	.name = "ark",
	.recognise = recognise,
	.plan_by_code = plan_by_code,
	.remedy = "use libarkruntime 3.2 or later with its symbols, or run it "
		  "with --log-level=info --log-components=gc and use `gctrace "
		  "report` on its log",
	.roles = NAMES(roles),
	.generations = NAMES(generations),
	.phases = NAMES(phases),
	.causes = NAMES(causes),
	.counters = NAMES(counters),
	.failed_checks = NAMES(failed_checks),
};
