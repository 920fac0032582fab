/* What libjvm's symbols tell of a collection: its memory manager, its cause,
 * the heap after it, and whether G1's was mixed. */
#include <string.h>

#include "runtimes/jvm/jvm.h"

/* It has gained two more arguments over the releases and their updates. */
#define MANAGER_END_PREFIX "_ZN15GCMemoryManager6gc_endEbbbbN7GCCause5CauseE"
#define HEAP_SUMMARY                     \
	"_ZNK8GCTracer22report_gc_heap_" \
	"summaryEN6GCWhen4TypeERK13GCHeapSummary"
#define CAUSE_TO_STRING "_ZN7GCCause9to_stringENS_5CauseE"
#define G1_HEAP_CLASS "_ZTV15G1CollectedHeap"

/* In a MemoryManager: after its virtual table, ten pools and their number. */
#define MANAGER_NAME_OFFSET 96
/* An object points past the first two words of its class's virtual table. */
#define VIRTUAL_TABLE_HEADER 16

unsigned char jvm_number_in(const struct names *table, const char *name)
{
	for (size_t i = 1; name && i < table->count; i++)
		if (!strcmp(name, table->items[i]))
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
				jvm_number_in(&jvm_runtime.causes,
					      switch_string(&table, own));
			found |= layout->causes[own];
		}
	}
	return found;
}

static void note_manager_name(const struct binary *binary, uint64_t address,
			      struct jvm_layout *layout)
{
#define MANAGER_NAME(number, name, class) [number] = (name),
	static const char *const names[] = { JVM_MANAGERS(MANAGER_NAME) };
	const char *text = binary_string(binary, address);

	for (size_t i = 0; text && i < ARRAY_SIZE(names); i++)
		if (!strcmp(text, names[i]))
			layout->manager_keys[i] = (uint32_t)address;
}

/* In the functions that make the managers. A build may lack any collector. */
static void find_manager_names(struct binary *binary, struct jvm_layout *layout)
{
	static const char *const makers[] = {
		"_ZN10SerialHeapC2Ev",
		"_ZN10SerialHeap25initialize_serviceabilityEv",
		"_ZN20ParallelScavengeHeap25initialize_serviceabilityEv",
		"_ZN7CMSHeap25initialize_serviceabilityEv",
		"_ZN15G1CollectedHeapC2EP17G1CollectorPolicy",
		"_ZN19G1MonitoringSupportC2EP15G1CollectedHeap",
	};

	layout->manager_key_offset = MANAGER_NAME_OFFSET;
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

/* Before 10 a manager holds no name, but has a class of its own. Says whether
 * any was found. */
static bool find_manager_classes(struct binary *binary,
				 struct jvm_layout *layout)
{
#define MANAGER_TABLE(number, name, class) \
	[number] = ("_ZTV" class "MemoryManager"),
	static const char *const tables[] = { JVM_MANAGERS(MANAGER_TABLE) };

	if (!binary_symbol(binary, tables[JVM_SERIAL_YOUNG]))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
		layout->manager_keys[i] =
			(uint32_t)binary_symbol(binary, tables[i]) +
			VIRTUAL_TABLE_HEADER;
	return true;
}

static const struct routine *manager_end(struct binary *binary)
{
	return routine_at(binary,
			  binary_symbol_starting(binary, MANAGER_END_PREFIX));
}

bool jvm_find_labels(struct binary *binary, struct jvm_layout *layout)
{
	if (!find_manager_classes(binary, layout))
		find_manager_names(binary, layout);
	return manager_end(binary) && routine_named(binary, HEAP_SUMMARY);
}

/* How G1 tells the flight recorder the type of a young pause. */
static const struct pause_type_report {
	const char *function;
	unsigned char mixed; /* In the enumeration that it takes. */
	const char *names; /* That enumeration's, if it has a table of them. */
} pause_type_reports[] = {
	{ "_ZN11G1NewTracer14report_yc_typeE8G1YCType", 3, NULL },
	{ "_ZN11G1NewTracer21report_young_gc_pauseE13G1GCPauseType", 6, NULL },
	/* From 27. A later release may number the types anew. */
	{ "_ZN11G1NewTracer21report_young_gc_pauseEN16G1CollectorState5PauseE",
	  6, "_ZZN16G1CollectorState9to_stringENS_5PauseEE13pause_strings" },
};

static bool names_agree(struct binary *binary,
			const struct pause_type_report *report)
{
	uint64_t names =
		report->names ? binary_symbol(binary, report->names) : 0;
	const char *name;

	if (!names)
		return true;
	name = binary_string(
		binary,
		binary_pointer(binary,
			       names + report->mixed * sizeof(uint64_t)));
	return name && !strcmp(name, "Mixed");
}

static int add_g1_pause_type(struct binary *binary, struct jvm_layout *layout,
			     struct plan *plan, struct problem *problem)
{
	for (size_t i = 0; i < ARRAY_SIZE(pause_type_reports); i++) {
		const struct pause_type_report *report = &pause_type_reports[i];

		if (!binary_symbol(binary, report->function) ||
		    !names_agree(binary, report))
			continue;
		layout->mixed_pause_type = report->mixed;
		return plan_add_symbol(plan, binary, report->function,
				       JVM_G1_PAUSE_TYPE, problem);
	}
	/* A build may lack G1. */
	if (binary_symbol(binary, G1_HEAP_CLASS))
		plan->limitations |= 1U << NO_MIXED;
	return 0;
}

int jvm_add_labels(struct binary *binary, struct jvm_layout *layout,
		   struct plan *plan, struct problem *problem)
{
	if (!read_causes(binary, layout))
		plan->limitations |= 1U << NO_CAUSES;
	if (plan_add_entry(plan, manager_end(binary), JVM_MANAGER_END,
			   problem) ||
	    plan_add_symbol(plan, binary, HEAP_SUMMARY, JVM_HEAP_SUMMARY,
			    problem) ||
	    add_g1_pause_type(binary, layout, plan, problem))
		return -1;
	return plan_pass_global(plan, binary, JVM_BEGIN, 0, problem);
}
