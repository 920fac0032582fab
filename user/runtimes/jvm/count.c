/* HotSpot's own count of collections. No counter fits every collector, so the
 * process's flags choose one. */
#include <string.h>

#include "runtimes/jvm/flags.h"
#include "runtimes/jvm/jvm.h"
#include "runtimes/jvm/perf_counters.h"

/* jstat's YGC and FGC. */
#define YOUNG_COLLECTIONS "sun.gc.collector.0.invocations"
#define FULL_COLLECTIONS "sun.gc.collector.1.invocations"

enum counter_choice {
	FLAGS_UNREADABLE,
	NO_COUNTER,
	YOUNG_AND_FULL,
	/* Before 11, CMS adds its two marking pauses to FULL_COLLECTIONS. */
	YOUNG_AND_OLD_GENERATION,
	/* These need no performance counters, but fit only Parallel and ZGC:
	 * Serial counts one for several collections in a pause, and G1 counts
	 * its remark and cleanup. */
	HEAP_TOTAL,
	HEAP_TOTAL_OF_CYCLES,
};

bool jvm_plan_count(struct binary *binary, struct plan *plan)
{
	struct vm_symbols symbols = { 0 };
	bool found = vm_symbols_find(binary, &symbols);

	PLAN_SET_COUNT_LAYOUT(plan, symbols);
	return found;
}

/* In 8, CMS can be told to sweep rather than compact in a full collection. Its
 * memory manager then counts two collections, and the generation one. */
static bool may_sweep_in_a_pause(struct vm_flags *flags)
{
	return vm_flag_number(flags, "CMSFullGCsBeforeCompaction") ||
	       !vm_flag_is_on(flags, "UseCMSCompactAtFullCollection");
}

/* A collector that is not named here gets no counter, and so no warning. */
static enum counter_choice choose_by(struct vm_flags *flags,
				     const struct count_query *query)
{
	bool is_8 = version_number(query->plan->version) < VERSION_NUMBER(9, 0);

	if (vm_flag_is_on(flags, "UseZGC"))
		return HEAP_TOTAL_OF_CYCLES;
	if (vm_flag_is_on(flags, "UseParallelGC"))
		return HEAP_TOTAL;
	/* The performance counters are normally in a shared mapping of a file,
	 * so in a fork they are the parent's. */
	if (!vm_flag_is_on(flags, "UsePerfData") || query->is_fork)
		return NO_COUNTER;
	if (vm_flag_is_on(flags, "UseG1GC") ||
	    vm_flag_is_on(flags, "UseSerialGC"))
		return YOUNG_AND_FULL;
	if (vm_flag_is_on(flags, "UseConcMarkSweepGC"))
		return is_8 && may_sweep_in_a_pause(flags) ?
			       NO_COUNTER :
			       YOUNG_AND_OLD_GENERATION;
	/* When 8 chooses Serial by itself, it sets no flag. */
	return is_8 && !vm_flag_is_on(flags, "UseShenandoahGC") ?
		       YOUNG_AND_FULL :
		       NO_COUNTER;
}

static enum counter_choice choose_counter(struct vm *vm,
					  const struct count_query *query)
{
	enum counter_choice choice;
	struct vm_flags flags;

	if (!vm_flags_read(vm, &flags))
		return FLAGS_UNREADABLE;
	choice = choose_by(&flags, query);
	if (flags.has_failed)
		choice = FLAGS_UNREADABLE;
	vm_flags_free(&flags);
	return choice;
}

static bool add_perf_counters(struct vm *vm, const struct count_query *query,
			      bool with_full, struct own_count *count)
{
	struct perf_counters counters;
	uint64_t young, full;

	if (!perf_counters_read(vm, &counters))
		return false;
	young = perf_counter_address(&counters, YOUNG_COLLECTIONS);
	full = perf_counter_address(&counters, FULL_COLLECTIONS);
	perf_counters_free(&counters);
	count->words.are_shared = true;
	return young && full &&
	       own_count_add(count, query, young, sizeof(uint64_t),
			     JVM_YOUNG) &&
	       (!with_full ||
		own_count_add(count, query, full, sizeof(uint64_t), JVM_FULL));
}

/* 8 keeps its generations in an array, with the old one second. */
static bool find_old_generation(struct vm *vm, uint64_t heap,
				uint64_t *generation)
{
	uint64_t offset;

	if (vm_field_offset(vm, "GenCollectedHeap", "_gens", &offset))
		offset += sizeof(uint64_t);
	else if (!vm_field_offset(vm, "GenCollectedHeap", "_old_gen", &offset))
		return false;
	return vm_read(vm, heap + offset, generation, sizeof(*generation));
}

static bool add_old_generation(struct vm *vm, const struct count_query *query,
			       uint64_t heap, struct own_count *count)
{
	uint64_t generation, record, invocations;

	return find_old_generation(vm, heap, &generation) &&
	       vm_field_offset(vm, "Generation", "_stat_record", &record) &&
	       vm_field_offset(vm, "Generation::StatRecord", "invocations",
			       &invocations) &&
	       own_count_add(count, query, generation + record + invocations,
			     sizeof(uint32_t), JVM_FULL);
}

/* The count of the full ones among them is the next field. */
static bool add_heap_total(struct vm *vm, const struct count_query *query,
			   uint64_t heap, int generation,
			   struct own_count *count)
{
	uint64_t offset;

	return vm_field_offset(vm, "CollectedHeap", "_total_collections",
			       &offset) &&
	       own_count_add(count, query, heap + offset, sizeof(uint32_t),
			     generation) &&
	       (generation == JVM_CYCLE ||
		own_count_add_word(
			count, query,
			(struct count_word){ heap + offset + sizeof(uint32_t),
					     false, WORD_IS_PART, JVM_FULL }));
}

/* jstat's YGCT, FGCT and CGCT, as far as the JVM keeps them. */
static void add_times(struct vm *vm, const struct count_query *query,
		      bool has_cycles, struct own_count *count)
{
	static const struct {
		const char *name;
		enum jvm_generation generation;
	} times[] = { { "sun.gc.collector.0.time", JVM_YOUNG },
		      { "sun.gc.collector.1.time", JVM_FULL },
		      { "sun.gc.collector.2.time", JVM_OLD } };
	struct perf_counters counters;

	if (!query->is_sampled || query->is_fork ||
	    !perf_counters_read(vm, &counters))
		return;
	for (size_t i = 0; i < ARRAY_SIZE(times); i++) {
		struct count_word word = {
			perf_counter_address(&counters, times[i].name), true,
			WORD_IS_TIME,
			has_cycles ? JVM_CYCLE : times[i].generation
		};

		if (word.address)
			own_count_add_word(count, query, word);
	}
	perf_counters_free(&counters);
}

static enum count_result read_from(struct vm *vm,
				   const struct count_query *query,
				   struct own_count *count)
{
	enum counter_choice choice;
	bool read = false;
	uint64_t heap;

	if (!vm_static_word(vm, "Universe", "_collectedHeap", &heap))
		return COUNT_UNREADABLE;
	/* The flags are settled before the heap is made. */
	if (!heap)
		return COUNT_NOT_STARTED;
	choice = choose_counter(vm, query);
	switch (choice) {
	case FLAGS_UNREADABLE:
		break;
	case NO_COUNTER:
		return COUNT_NONE;
	case YOUNG_AND_FULL:
		read = add_perf_counters(vm, query, true, count);
		break;
	case YOUNG_AND_OLD_GENERATION:
		read = add_perf_counters(vm, query, false, count) &&
		       add_old_generation(vm, query, heap, count);
		break;
	case HEAP_TOTAL:
		read = add_heap_total(vm, query, heap, JVM_YOUNG, count);
		break;
	case HEAP_TOTAL_OF_CYCLES:
		read = add_heap_total(vm, query, heap, JVM_CYCLE, count);
	}
	if (read)
		add_times(vm, query, choice == HEAP_TOTAL_OF_CYCLES, count);
	return read ? COUNT_READ : COUNT_UNREADABLE;
}

enum count_result jvm_read_count(const struct count_query *query,
				 struct own_count *count)
{
	struct vm *vm = vm_open((const void *)query->plan->count_layout,
				query->memory, query->load_bias);
	enum count_result result = read_from(vm, query, count);

	vm_close(vm);
	return result;
}
