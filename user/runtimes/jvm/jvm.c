/* HotSpot's libjvm. Its USDT probes bracket a safepoint, and so do its symbols
 * in a build without probes. The symbols also give most of the labels. */
#include <stdio.h>
#include <string.h>

#include "binary/search.h"
#include "bpf/runtimes/jvm/abi.h"
#include "runtimes/runtime.h"

#define OLDEST_RELEASE 17
/* Exported for debuggers, so stripping leaves it. */
#define TELLTALE "gHotSpotVMStructs"
/* As in "... VM (17.0.15+6) for linux-amd64 JRE (17.0.15+6), built on". */
#define BEFORE_VERSION " JRE ("

#define SAFEPOINT_BEGIN "_ZN20SafepointSynchronize5beginEv"
#define SAFEPOINT_END "_ZN20SafepointSynchronize3endEv"
#define TRACING(member) "_ZN16SafepointTracing" member
#define EVALUATE "_ZN8VMThread18evaluate_operationEP12VM_Operation"
#define OPERATION_NAMES "_ZN12VM_Operation6_namesE"
#define MANAGER_END "_ZN15GCMemoryManager6gc_endEbbbbN7GCCause5CauseEb"
#define HEAP_SUMMARY                     \
	"_ZNK8GCTracer22report_gc_heap_" \
	"summaryEN6GCWhen4TypeERK13GCHeapSummary"
#define G1_PAUSE_TYPE "_ZN11G1NewTracer21report_young_gc_pauseE13G1GCPauseType"
#define CAUSE_TO_STRING "_ZN7GCCause9to_stringENS_5CauseE"

enum limitation {
	NO_SYMBOLS,
	NO_CAUSES
};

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

static bool recognise(struct binary *binary, struct plan *plan)
{
	const char *version;

	if (binary->is_program || !binary_symbol(binary, TELLTALE))
		return false;
	version = binary_string(
		binary, binary_find_text(binary, BEFORE_VERSION, false, 0));
	if (version) {
		version += strlen(BEFORE_VERSION);
		snprintf(plan->version, sizeof(plan->version), "%.*s",
			 (int)strspn(version, "0123456789."), version);
	}
	return true;
}

static int check_release(const struct plan *plan, struct problem *problem)
{
	if (!*plan->version)
		return FAIL(problem, "it does not state its version");
	if (version_number(plan->version) < VERSION_NUMBER(OLDEST_RELEASE, 0))
		return FAIL(problem, "it is older than %d", OLDEST_RELEASE);
	return 0;
}

/* 0 if the table, whose first place is empty, lacks the name. */
static unsigned char number_in(struct names table, const char *name)
{
	for (size_t i = 1; name && i < table.count; i++)
		if (!strcmp(name, table.items[i]))
			return (unsigned char)i;
	return 0;
}

/* Causes are renumbered in most releases, so the build's own names are read.
 * Says whether any was found. */
static bool read_causes(struct binary *binary, struct jvm_layout *layout)
{
	const struct routine *routine = routine_named(binary, CAUSE_TO_STRING);
	struct switch_table table;
	bool found = false;

	if (!routine)
		return false;
	VECTOR_FOREACH(at, &routine->code) {
		if (found || !switch_at(routine, at, &table))
			continue;
		for (size_t own = 0; own < JVM_CAUSES; own++) {
			layout->causes[own] =
				number_in((struct names)NAMES(causes),
					  switch_string(&table, own));
			found |= layout->causes[own];
		}
	}
	return found;
}

/* Says whether any was found. */
static bool read_phases(struct binary *binary, struct jvm_layout *layout)
{
	uint64_t names = binary_symbol(binary, OPERATION_NAMES);
	size_t count =
		binary_symbol_size(binary, OPERATION_NAMES) / sizeof(uint64_t);
	bool found = false;

	for (size_t own = 0; own < count && own < JVM_OPERATION_TYPES; own++) {
		struct reference name =
			binary_slot(binary, names + own * sizeof(uint64_t));

		layout->phases[own] =
			number_in((struct names)NAMES(phases),
				  binary_string(binary, name.address));
		found |= layout->phases[own];
	}
	return found;
}

static void note_manager_name(const struct binary *binary, uint64_t address,
			      struct jvm_layout *layout)
{
#define MANAGER_NAME(number, name) [number] = (name),
	static const char *const names[] = { JVM_MANAGERS(MANAGER_NAME) };
	const char *text = binary_string(binary, address);

	for (size_t i = 0; text && i < ARRAY_SIZE(names); i++)
		if (!strcmp(text, names[i]))
			layout->manager_names[i] = address;
}

/* In the functions that make the managers. A build may lack any collector. */
static void find_manager_names(struct binary *binary, struct jvm_layout *layout)
{
	static const char *const makers[] = {
		"_ZN10SerialHeapC2Ev",
		"_ZN20ParallelScavengeHeap25initialize_serviceabilityEv",
		"_ZN19G1MonitoringSupportC2EP15G1CollectedHeap",
	};

	for (size_t i = 0; i < ARRAY_SIZE(makers); i++) {
		const struct routine *maker = routine_named(binary, makers[i]);

		if (!maker)
			continue;
		VECTOR_FOREACH(instruction, &maker->code)
			note_manager_name(binary,
					  address_taken(maker, instruction),
					  layout);
	}
}

/* It gained an argument in 21, and in later updates of 17. */
static const char *manager_end_symbol(struct binary *binary)
{
	return binary_symbol(binary, MANAGER_END "PKc") ? MANAGER_END "PKc" :
							  MANAGER_END;
}

/* Says whether the library has every symbol that labels a pause. */
static bool find_labels(struct binary *binary, struct jvm_layout *layout)
{
	layout->operation_type =
		binary_symbol(binary, TRACING("13_current_typeE"));
	layout->begin_time = binary_symbol(
		binary, TRACING("29_last_safepoint_begin_time_nsE"));
	layout->sync_time = binary_symbol(
		binary, TRACING("28_last_safepoint_sync_time_nsE"));
	find_manager_names(binary, layout);
	return layout->operation_type && layout->begin_time &&
	       layout->sync_time &&
	       routine_named(binary, manager_end_symbol(binary)) &&
	       routine_named(binary, HEAP_SUMMARY) &&
	       read_phases(binary, layout);
}

static int add_labels(struct binary *binary, struct jvm_layout *layout,
		      struct plan *plan, struct problem *problem)
{
	if (!read_causes(binary, layout))
		plan->limitations |= 1U << NO_CAUSES;
	PLAN_SET_LAYOUT(plan, *layout);
	if (plan_add_symbol(plan, binary, manager_end_symbol(binary),
			    JVM_MANAGER_END, problem) ||
	    plan_add_symbol(plan, binary, HEAP_SUMMARY, JVM_HEAP_SUMMARY,
			    problem))
		return -1;
	if (binary_symbol(binary, G1_PAUSE_TYPE) &&
	    plan_add_symbol(plan, binary, G1_PAUSE_TYPE, JVM_G1_PAUSE_TYPE,
			    problem))
		return -1;
	return plan_pass_global(plan, binary, JVM_BEGIN, 0, problem);
}

static int plan_by_code(struct binary *binary, struct plan *plan,
			struct problem *problem)
{
	struct jvm_layout layout = { 0 };

	if (check_release(plan, problem))
		return -1;
	if (!find_labels(binary, &layout))
		return FAIL(problem, "the collector's symbols are missing, as "
				     "in a stripped library");
	/* A function that was inlined keeps its symbol, but never runs. */
	if (!routine_calls(routine_named(binary, SAFEPOINT_END),
			   binary_symbol(binary, TRACING("3endEv"))))
		return FAIL(problem, "the end of a safepoint was not found");
	if (plan_add_symbol(plan, binary, SAFEPOINT_BEGIN, JVM_BEGIN,
			    problem) ||
	    plan_add_symbol(plan, binary, TRACING("3endEv"), JVM_END,
			    problem) ||
	    plan_add_symbol(plan, binary, EVALUATE, JVM_OPERATION, problem))
		return -1;
	return add_labels(binary, &layout, plan, problem);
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
	if (find_labels(binary, &layout))
		return add_labels(binary, &layout, plan, problem);
	plan->limitations |= 1U << NO_SYMBOLS;
	if (plan_add_usdt(plan, binary, "hotspot", "mem__pool__gc__begin",
			  JVM_POOL_BEGIN, problem))
		return -1;
	return plan_add_usdt(plan, binary, "hotspot", "mem__pool__gc__end",
			     JVM_POOL_END, problem);
}

static const char *const roles[] = {
	[JVM_BEGIN] = "begin",
	[JVM_END] = "end",
	[JVM_OPERATION] = "operation",
	[JVM_COLLECTOR] = "collector",
	[JVM_HEAP_SUMMARY] = "heap-summary",
	[JVM_G1_PAUSE_TYPE] = "g1-pause-type",
	[JVM_MANAGER_END] = "manager-end",
	[JVM_POOL_BEGIN] = "pool-begin",
	[JVM_POOL_END] = "pool-end",
};
static const char *const generations[] = {
	[JVM_YOUNG] = "young", [JVM_MIXED] = "mixed",
	[JVM_OLD] = "old",     [JVM_FULL] = "full",
	[JVM_CYCLE] = "cycle", [JVM_DEGENERATED] = "degenerated",
};
static const struct counter_def *const counters[] = {
	[JVM_SYNC_NS] =
		TIME_COUNTER("sync", .help = "The wait for threads to stop, "
					     "which is part of the pause"),
};

static const char *const failed_checks[] = {
	[JVM_CHECK_OPERATION] = "an operation that gctrace does not know has "
				"collected, so its phase is left empty",
	[JVM_CHECK_MANAGER] = "a memory manager is not one that gctrace knows, "
			      "so its collections are timed but not counted",
};
static const char *const limitations[] = {
	[NO_SYMBOLS] =
		"it has no symbols, so causes, heap_bytes and sync_ns are "
		"left out, and G1's mixed collections count as young "
		"(do not strip libjvm.so to have them)",
	[NO_CAUSES] = "the names of its causes were not found, so they are "
		      "left empty (a build made by GCC has them)",
};

const struct runtime jvm_runtime = {
	.name = "jvm",
	.launcher = "java",
	.recognise = recognise,
	.plan_by_code = plan_by_code,
	.plan_by_usdt = plan_by_usdt,
	.prefers_usdt = true,
	.remedy = "use HotSpot 17 or later with a libjvm.so that has USDT "
		  "probes or its symbols, such as Debian's or Temurin's",
	.roles = NAMES(roles),
	.generations = NAMES(generations),
	.phases = NAMES(phases),
	.causes = NAMES(causes),
	.counters = NAMES(counters),
	.failed_checks = NAMES(failed_checks),
	.limitations = NAMES(limitations),
};
