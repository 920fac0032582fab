/* HotSpot's libjvm. Its USDT probes bracket a safepoint, and so do its symbols
 * in a build without probes. The symbols also give most of the labels. */
#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "binary/search.h"
#include "runtimes/jvm/jvm.h"
#include "runtimes/jvm/settings.h"

/* As in "... VM (17.0.15+6) for linux-amd64 JRE (17.0.15+6), built on". In 8
 * the first of the two is HotSpot's own number, 25. */
#define BEFORE_VERSION " JRE ("
#define EXITED_ALLOCATED "_ZN13ThreadService23_exited_allocated_bytesE"
#define DIGITS "0123456789"
/* Parallel, short of memory, makes a young collection and three full ones. */
#define MAX_COLLECTIONS_PER_PAUSE 4

#define PHASE_NAME(name, kind, generation) #name,
static const char *const phases[] = { NULL, JVM_OPERATIONS(PHASE_NAME) };
static const char *const causes[] = {
	NULL,
	"System.gc()",
	"Allocation Failure",
	"Diagnostic Command",
	"Ergonomics",
	"GCLocker Initiated GC",
	"Heap Dump Initiated GC",
	"Heap Inspection Initiated GC",
	"JvmtiEnv ForceGarbageCollection",
	"Metadata GC Threshold",
	"Metadata GC Clear Soft References",
	"CodeCache GC Threshold",
	"CodeCache GC Aggressive",
	"Full GC for -Xshare:dump",
	"Tenured Generation Full",
	"WhiteBox Initiated Young GC",
	"WhiteBox Initiated Concurrent Mark",
	"WhiteBox Initiated Full GC",
	"WhiteBox Initiated Run to Breakpoint",
	"G1 Evacuation Pause",
	"G1 Compaction Pause",
	"G1 Humongous Allocation",
	"G1 Periodic Collection",
	"G1 Preventive Collection",
	/* Only in 8 to 11. */
	"Last ditch collection",
	"CMS Generation Full",
	"CMS Initial Mark",
	"CMS Final Remark",
	"CMS Concurrent Mark",
	"Old Generation Expanded On Last Scavenge",
	"Old Generation Too Full To Scavenge",
	/* Shenandoah's. */
	"Stopping VM",
	"Allocation Failure During Evacuation",
	"Humongous Allocation Failure",
	"Concurrent GC",
	"Upgrade To Full GC",
	/* ZGC's. */
	"Timer",
	"Warmup",
	"Allocation Rate",
	"Allocation Stall",
	"Proactive",
	"High Usage",
};

/* A vendor may put its own name first, as in "(Zulu 8.90) (1.8.0_472-b08)". */
static const char *find_version(const struct binary *binary)
{
	const char *text = binary_string(
		binary, binary_find_text(binary, BEFORE_VERSION, false, 0));

	while (text && (text = strchr(text, '(')))
		if (isdigit((unsigned char)*++text))
			return text;
	return NULL;
}

/* Up to 8 the form is 1.8.0_472, which becomes 8.0.472. */
static void copy_version(const char *version, struct plan *plan)
{
	char *update;

	if (!strncmp(version, "1.", 2))
		version += 2;
	snprintf(plan->version, sizeof(plan->version), "%.*s",
		 (int)strspn(version, DIGITS "._"), version);
	while ((update = strchr(plan->version, '_')))
		*update = '.';
}

static bool recognise(struct binary *binary, struct plan *plan)
{
	const char *version;

	if (binary->is_program || !binary_symbol(binary, VM_STRUCTS_SYMBOL))
		return false;
	version = find_version(binary);
	if (version)
		copy_version(version, plan);
	return true;
}

/* Safepoints were rebuilt step by step from 12 to 16, so neither way of finding
 * their operations is known to fit those releases. No release is too new: the
 * probes go only where it names a place itself, and the handlers only read. */
static int check_release(const struct plan *plan, struct problem *problem)
{
	int release = version_number(plan->version);

	if (!*plan->version)
		return FAIL(problem, "it does not state its version");
	if (release < VERSION_NUMBER(8, 0))
		return FAIL(problem, "it is older than 8");
	if (release >= VERSION_NUMBER(12, 0) && release < VERSION_NUMBER(17, 0))
		return FAIL(problem, "releases 12 to 16 are not supported");
	return 0;
}

static const struct jvm_safepoints *safepoints_of(const struct plan *plan)
{
	return version_number(plan->version) < VERSION_NUMBER(12, 0) ?
		       &jvm_safepoints_to_11 :
		       &jvm_safepoints_from_17;
}

static bool find_symbols(struct binary *binary, const struct plan *plan,
			 struct jvm_layout *layout)
{
	return safepoints_of(plan)->find(binary, layout) &&
	       jvm_find_labels(binary, layout);
}

static bool is_stripped(struct binary *binary)
{
	return !binary_section(binary, ".symtab");
}

int jvm_add_if_called(struct binary *binary, const char *caller,
		      const char *callee, int role, struct plan *plan,
		      struct problem *problem)
{
	if (!routine_calls(routine_named(binary, caller),
			   binary_symbol(binary, callee)))
		return FAIL(problem, "no call of %s was found", callee);
	return plan_add_symbol(plan, binary, callee, role, problem);
}

static int add_from_symbols(struct binary *binary, struct jvm_layout *layout,
			    struct plan *plan, struct problem *problem)
{
	const struct jvm_safepoints *safepoints = safepoints_of(plan);

	if (safepoints->add_details &&
	    safepoints->add_details(binary, plan, problem))
		return -1;
	layout->exited_allocated =
		(uint32_t)binary_symbol(binary, EXITED_ALLOCATED);
	if (jvm_add_labels(binary, layout, plan, problem) ||
	    jvm_add_shortages(binary, layout, plan, problem))
		return -1;
	PLAN_SET_LAYOUT(plan, *layout);
	return 0;
}

static int plan_by_code(struct binary *binary, struct plan *plan,
			struct problem *problem)
{
	struct jvm_layout layout = { 0 };

	if (check_release(plan, problem))
		return -1;
	if (!find_symbols(binary, plan, &layout))
		return FAIL(problem, "the collector's symbols are %s",
			    is_stripped(binary) ?
				    "missing, as in a stripped library" :
				    "not the expected ones");
	if (safepoints_of(plan)->add_by_code(binary, plan, problem))
		return -1;
	return add_from_symbols(binary, &layout, plan, problem);
}

/* Samples need no layout beside that of the count. */
static int plan_samples(struct binary *binary, struct plan *plan,
			struct problem *problem)
{
	struct jvm_layout layout = {
		.exited_allocated =
			(uint32_t)binary_symbol(binary, EXITED_ALLOCATED)
	};

	PLAN_SET_LAYOUT(plan, layout);
	return check_release(plan, problem);
}

static bool can_be_sampled(const struct plan *plan)
{
	return plan->has_count;
}

static int add_usdt_pools(struct binary *binary, struct plan *plan,
			  struct problem *problem)
{
	plan->limitations |=
		1U << (is_stripped(binary) ? NO_SYMBOLS : UNKNOWN_SYMBOLS);
	if (plan_add_usdt(plan, binary, "hotspot", "mem__pool__gc__begin",
			  JVM_POOL_BEGIN, problem))
		return -1;
	return plan_add_usdt(plan, binary, "hotspot", "mem__pool__gc__end",
			     JVM_POOL_END, problem);
}

static int plan_by_usdt(struct binary *binary, struct plan *plan,
			struct problem *problem)
{
	struct jvm_layout layout = { 0 };

	if (check_release(plan, problem) ||
	    plan_add_usdt(plan, binary, "hs_private", "safepoint__begin",
			  JVM_BEGIN, problem) ||
	    plan_add_usdt(plan, binary, "hs_private", "safepoint__end", JVM_END,
			  problem) ||
	    plan_add_usdt(plan, binary, "hotspot", "vmops__begin",
			  JVM_OPERATION, problem) ||
	    plan_add_usdt(plan, binary, "hotspot", "gc__begin", JVM_COLLECTOR,
			  problem))
		return -1;
	if (!find_symbols(binary, plan, &layout))
		return add_usdt_pools(binary, plan, problem);
	return add_from_symbols(binary, &layout, plan, problem);
}

static const char *const roles[] = {
	[JVM_BEGIN] = "begin",
	[JVM_END] = "end",
	[JVM_OPERATION] = "operation",
	[JVM_KNOWN_OPERATION] = "known-operation",
	[JVM_THREADS_STOPPED] = "threads-stopped",
	[JVM_CYCLE_START] = "cycle-start",
	[JVM_COLLECTOR] = "collector",
	[JVM_HEAP_SUMMARY] = "heap-summary",
	[JVM_G1_PAUSE_TYPE] = "g1-pause-type",
	[JVM_MANAGER_END] = "manager-end",
	[JVM_POOL_BEGIN] = "pool-begin",
	[JVM_POOL_END] = "pool-end",
	[JVM_STALL_BEGIN] = "stall-begin",
	[JVM_STALL_END] = "stall-end",
	[JVM_OUT_OF_MEMORY] = "out-of-memory",
};
static const char *const generations[] = {
	[JVM_YOUNG] = "young", [JVM_MIXED] = "mixed",
	[JVM_OLD] = "old",     [JVM_FULL] = "full",
	[JVM_CYCLE] = "cycle", [JVM_DEGENERATED] = "degenerated",
};
static const struct counter_def *const counters[] = {
	[JVM_SYNC_NS] = &jvm_counter_sync,
	&jvm_counter_out_of_heap,
	&jvm_settings[JVM_COLLECTOR_IN_USE],
	&jvm_settings[JVM_MAX_HEAP],
	&jvm_settings[JVM_INITIAL_HEAP],
	&jvm_settings[JVM_MAX_YOUNG],
	&jvm_settings[JVM_REGION_SIZE],
	&jvm_settings[JVM_EXPLICIT_DISABLED],
	&jvm_settings[JVM_EXPLICIT_CONCURRENT],
	&jvm_settings[JVM_LOOP_SAFEPOINTS],
};

static const char *const failed_checks[] = {
	[JVM_CHECK_OPERATION] = "an operation that gctrace does not know has "
				"collected, so its phase is left empty",
	[JVM_CHECK_MANAGER] = "a memory manager is not one that gctrace knows, "
			      "so its collections are timed but not counted",
	[JVM_CHECK_HEAP] = "its summary of the heap is not laid out as gctrace "
			   "expects, so heap_bytes is left empty",
};
#define MIXED_AS_YOUNG "G1's mixed collections count as young"
#define WITHOUT_LABELS                                              \
	"causes, sync_ns, stalls and the heap's use are left out, " \
	"and " MIXED_AS_YOUNG
#define TRY_NEWER " (a newer gctrace may know this release)"
static const char *const limitations[] = {
	[NO_SYMBOLS] = "it has no symbols, so " WITHOUT_LABELS
		       " (do not strip libjvm.so to have them)",
	[UNKNOWN_SYMBOLS] =
		"its symbols are not the expected ones, so " WITHOUT_LABELS
			TRY_NEWER,
	[NO_MIXED] =
		"its report of a pause's type was not found, so " MIXED_AS_YOUNG
			TRY_NEWER,
	[NO_CAUSES] = "the names of its causes were not found, so they are "
		      "left empty (a build made by GCC has them)",
	[NO_STALLS] = "ZGC's wait for memory is not as expected, so its "
		      "stalls are left out" TRY_NEWER,
};

const struct runtime jvm_runtime = {
	.name = "jvm",
	.launcher = "java",
	.recognise = recognise,
	.plan_by_code = plan_by_code,
	.plan_by_usdt = plan_by_usdt,
	.prefers_usdt = true,
	.remedy = "use HotSpot 8 to 11, or 17 or later, with a libjvm.so that "
		  "has USDT probes or its symbols, such as Temurin's or Zulu's",
	.roles = NAMES(roles),
	.generations = NAMES(generations),
	.phases = NAMES(phases),
	.causes = NAMES(causes),
	.counters = NAMES(counters),
	.failed_checks = NAMES(failed_checks),
	.limitations = NAMES(limitations),
	.plan_count = jvm_plan_count,
	.samples = { plan_samples, can_be_sampled, jvm_locate, NULL },
	.read_count = jvm_read_count,
	.max_collections_per_pause = MAX_COLLECTIONS_PER_PAUSE,
	.measures = { .gc_cpu = GC_CPU_IN_THREADS,
		      .gc_cpu_is_lower_bound = true,
		      .is_collector_thread = jvm_is_collector_thread,
		      .measure = jvm_measure,
		      .note_pause = jvm_note_pause,
		      .note_state = jvm_note_state },
	.advise = jvm_advise,
	.diagnose_full_heap = jvm_diagnose_full_heap,
	.explained_wait_ns = jvm_wait_for_late_threads,
};
