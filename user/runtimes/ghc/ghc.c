/* GHC: telling its runtime system from other files, and the names of its
 * numbers. */
#include "runtimes/ghc/ghc.h"

#include <stdio.h>
#include <string.h>

#include "binary/search.h"
#include "binary/unwind.h"

/* Long, because a search skips by the length of what it looks for. It lacks
 * its last letter, so that gctrace does not find it in itself. */
#define SIGNATURE                                                              \
	"hs_init_ghc: reinitializing the RTS after shutdown is not currently " \
	"supporte"

/* Once a symbol has been looked up. A longer name may end in this one. */
static bool may_import(struct binary *binary, const char *name)
{
	const struct symbol_table *table = &binary->exported;

	return table->names &&
	       memmem(table->names, table->names_size, name, strlen(name) + 1);
}

/* Every runtime system needs these from libc. Few other programs need all. */
static bool could_be_haskell(struct binary *binary)
{
	static const char *const needed[] = { "ctime_r", "getrusage", "madvise",
					      "setlocale" };

	if (!binary->is_program || !binary_has_unwind_table(binary))
		return false;
	if (!binary->has_interpreter)
		return true;
	for (size_t i = 0; i < ARRAY_SIZE(needed); i++)
		if (!may_import(binary, needed[i]))
			return false;
	return true;
}

static bool has_signature(const struct binary *binary)
{
	const char *found = binary_string(
		binary, binary_find_text(binary, SIGNATURE, false, 0));

	return found && found[strlen(SIGNATURE)] == 'd';
}

static bool is_version(const char *text)
{
	return strchr(text, '.') && !text[strspn(text, "0123456789.")];
}

/* Such as rts_v or rts_thr_p. */
static bool is_way(const char *text)
{
	return !strncmp(text, "rts_", strlen("rts_"));
}

/* One of the answers to +RTS --info, or "". */
static const char *stated(struct binary *binary, bool (*fits)(const char *))
{
	const struct routine *printer = only_user_of_string(binary, "RTS way");

	if (!printer)
		return "";
	VECTOR_FOREACH(instruction, &printer->code) {
		const char *text = string_taken(printer, instruction);

		if (text && fits(text))
			return text;
	}
	return "";
}

static bool recognise(struct binary *binary, struct plan *plan)
{
	if (!binary_symbol(binary, "hs_init_ghc") &&
	    !(could_be_haskell(binary) && has_signature(binary)))
		return false;
	snprintf(plan->version, sizeof(plan->version), "%s",
		 stated(binary, is_version));
	return true;
}

static int plan_by_code(struct binary *binary, struct plan *plan,
			struct problem *problem)
{
	const char *way = stated(binary, is_way);
	struct ghc ghc = { .binary = binary,
			   .plan = plan,
			   .problem = problem,
			   .layout.threaded = strstr(way, "_thr"),
			   .profiling = strstr(way, "_p") };

	if (!*way || !*plan->version)
		return FAIL(problem, "it does not say how it was built");
	if (version_number(plan->version) < VERSION_NUMBER(8, 10))
		return FAIL(problem, "it is older than 8.10");
	if (ghc_find_pauses(&ghc) || ghc_find_causes(&ghc) ||
	    (plan->deep && ghc_find_roots(&ghc)))
		return -1;
	PLAN_SET_LAYOUT(plan, ghc.layout);
	return 0;
}

/* In the order of enum ghc_root_class. */
#define CLASSES(EACH)                                             \
	EACH("mutlist"), EACH("caf"), EACH("cap"), EACH("sched"), \
		EACH("weakptr"), EACH("stableptr")
#define ROOT_ROLE(class) ("roots-" class)

static const char *const roles[] = {
	[GHC_REQUEST] = "request",
	[GHC_SCHEDULED] = "scheduled",
	[GHC_SYNC] = "sync",
	[GHC_START] = "start",
	[GHC_END] = "end",
	[GHC_NONMOVING_START] = "nonmoving-start",
	[GHC_NONMOVING_END] = "nonmoving-end",
	[GHC_ROOTS_END] = "roots-end",
	[GHC_ROOTS] = CLASSES(ROOT_ROLE),
};
static const char *const generations[NO_GENERATION] = { "0", "1", "2", "3",
							"4", "5", "6" };
static const char *const phases[] = { [GHC_NONMOVING_SYNC] = "nonmoving-sync" };
static const char *const causes[] = {
	[GHC_ALLOCATION] = "allocation", [GHC_CENSUS] = "census",
	[GHC_EXPLICIT] = "explicit",	 [GHC_IDLE] = "idle",
	[GHC_DEADLOCK] = "deadlock",	 [GHC_SHUTDOWN] = "shutdown",
};

static const struct counter_group roots = { "ROOTS", "EVACUATED" };
#define ROOT_COUNT(class)                                                      \
	COUNTER_DEF(.name = "roots_" class, .label = (class), .group = &roots, \
		    .help = "Roots of this class that were evacuated")
#define ROOT_TIME(class)                                            \
	COUNTER_DEF(.name = "roots_" class "_ns", .label = (class), \
		    .unit = UNIT_NS, .group = &roots,               \
		    .help = "Time spent evacuating roots of this class")
static const struct counter_def *const counters[GHC_COUNTERS] = {
	[GHC_COPIED_BYTES] =
		COUNT_COUNTER("copied_bytes", .unit = UNIT_BYTES,
			      .help = "Bytes that the collector copied"),
	[GHC_SYNC_NS] =
		TIME_COUNTER("sync", .help = "The wait for threads to stop, "
					     "which comes before the pause"),
	[GHC_ROOT_COUNTS] = CLASSES(ROOT_COUNT),
	[GHC_ROOT_TIMES] = CLASSES(ROOT_TIME),
};

static const char *const failed_checks[] = {
	[GHC_CHECK_ARGUMENTS] = "a collection's results are not where GHC "
				"keeps them, so generations and sizes are "
				"left empty",
	[GHC_CHECK_WALK] = "a list of roots was too long or could not be read, "
			   "so that class's count is left out of that pause",
};

static const char *const limitations[] = {
	[GHC_LACKS_SYNC] = "the start of the wait for other threads was not "
			   "found, so sync_ns is left out (an unstripped build "
			   "has it)",
	[GHC_LACKS_NONMOVING_SYNC] =
		"the nonmoving collector's sync was not found, so with -xn its "
		"pauses are missed (an unstripped build has them)",
	[GHC_LACKS_CAUSES] = "its scheduler has an unknown shape, so causes "
			     "are left empty",
	[GHC_LACKS_SYMBOLS] = "it has no symbols, so --deep cannot report its "
			      "roots (link the runtime system statically, and "
			      "do not strip the program)",
	[GHC_LACKS_A_CLASS] = "a class of roots is visited in an unknown way, "
			      "so --deep leaves out its count or its time",
};

/* The oldest generation is the highest that has been seen. The collection at
 * exit leaves next to nothing, which would hide a leak. */
static void note_pause(const struct gc_event *pause, void *memo,
		       counter_list *sample)
{
	char *oldest = memo;

	if (!pause->generation || pause->generation == generations[0] ||
	    *pause->generation < *oldest ||
	    pause->cause == causes[GHC_SHUTDOWN])
		return;
	*oldest = *pause->generation;
	sample_add(sample, &counter_heap_bytes, pause->heap_bytes);
}

const struct runtime ghc_runtime = {
	.name = "ghc",
	.runs_no_scripts = true,
	.recognise = recognise,
	.plan_by_code = plan_by_code,
	.remedy = "build it with GHC 8.10 or later, or run it with +RTS -S",
	.roles = NAMES(roles),
	.generations = NAMES(generations),
	.phases = NAMES(phases),
	.causes = NAMES(causes),
	.counters = NAMES(counters),
	.failed_checks = NAMES(failed_checks),
	.limitations = NAMES(limitations),
	.plan_count = ghc_plan_count,
	.read_count = ghc_read_count,
	.measures = { .note_pause = note_pause },
	.advise = ghc_advise,
};
