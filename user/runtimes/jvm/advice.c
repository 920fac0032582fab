/* HotSpot: a heap that is too small, collections that the program asks for or
 * forces, and threads that are slow to stop. */
#include <math.h>
#include <sys/param.h>

#include "runtimes/advice/figures.h"
#include "runtimes/jvm/jvm.h"
#include "runtimes/jvm/settings.h"

/* With Serial and Parallel, the old generation is two thirds of the heap. */
#define CROWDED_PERCENT 60
#define LEAST_CPU_PERCENT 10
#define LEAST_YOUNG_PER_SECOND 2
#define LEAST_YOUNG_PERCENT 10
#define MIN_COLLECTIONS 5
#define MIN_STALLS 3
#define MIN_HUMONGOUS 10

#define HEAP_PER_BYTE_KEPT 3
#define HEAP_STEP (32.0 * MIB)
/* From 32 GiB references take twice the room. */
#define LARGEST_COMPACT_HEAP (31.0 * 1024 * MIB)
/* By default the young generation may take a third of the heap, or more. */
#define PINNED_YOUNG_SHARE 0.25
#define REGION_RAISE 4
#define LARGEST_REGION (32.0 * MIB)
#define FEWEST_REGIONS 16
#define FIRST_WITH_STRIP_MINING VERSION_NUMBER(10, 0)

static double setting(const struct process *process, enum jvm_setting which)
{
	return known(setting_of(process, &jvm_settings[which]));
}

static double in_mib(double bytes)
{
	return bytes / MIB;
}

static struct remedy memory_cost(const struct process *process, double growth)
{
	double spare = spare_memory(process);

	/* ZGC's heap is shared memory, which the resident size leaves out. */
	if (setting(process, JVM_COLLECTOR_IN_USE) == COLLECTOR_Z)
		spare = MAX(spare - setting(process, JVM_MAX_HEAP), 0);
	if (growth <= spare)
		return remedy_of("That takes up to %s more memory.",
				 bytes_label(growth).text);
	return remedy_of("That takes up to %s more memory, and its cgroup has "
			 "%s to spare, so raise that limit first.",
			 bytes_label(growth).text, bytes_label(spare).text);
}

/* For a heap that has one size now, and would do better with the other. */
static struct remedy resizing(const struct process *process, double now,
			      double wanted)
{
	double limit = setting(process, JVM_MAX_HEAP);
	double size = HEAP_STEP * ceil(wanted / HEAP_STEP);

	if (!limit)
		return remedy_of("Double its -Xmx, which doubles the memory "
				 "that its heap can take.");
	if (size > LARGEST_COMPACT_HEAP && 2 * now <= LARGEST_COMPACT_HEAP)
		size = LARGEST_COMPACT_HEAP;
	return remedy_of("Start Java with -Xms%.0fm -Xmx%.0fm; its limit is "
			 "now %s. %s",
			 in_mib(size), in_mib(MAX(size, limit)),
			 bytes_label(limit).text,
			 memory_cost(process, size - now).text);
}

static struct remedy raising_the_limit(const struct process *process)
{
	double limit = setting(process, JVM_MAX_HEAP);
	double kept = known(cost_of(&process->run).heap_bytes);

	return resizing(process, limit,
			MAX(2 * limit, HEAP_PER_BYTE_KEPT * kept));
}

void jvm_diagnose_full_heap(const struct process *process, advice_list *list)
{
	int64_t errors =
		period_counter(&process->run, &jvm_counter_out_of_heap);

	if (errors <= 0)
		return;
	advice_add(
		list, "heap-full",
		remedy_of("%s If its heap never stops growing, add "
			  "-XX:+HeapDumpOnOutOfMemoryError to find the leak.",
			  raising_the_limit(process).text)
			.text,
		"It ran out of heap, and threw OutOfMemoryError %.0f time%s.",
		known(errors), plural((uint64_t)errors));
}

static bool advise_on_stalls(const struct process *process, advice_list *list)
{
	struct gc_cost cost = cost_of(&process->run);
	struct tally stalls = { known(cost.stalls), known(cost.stalls),
				known(cost.stall_ns), 0 };

	if (stalls.pauses < MIN_STALLS || !are_costly(process, stalls))
		return false;
	advice_add(list, "jvm-stall",
		   remedy_of("ZGC needs room for all that is allocated while "
			     "it collects. %s If its CPUs are all busy, it "
			     "also needs more of those.",
			     raising_the_limit(process).text)
			   .text,
		   "Threads waited %.0f times for ZGC to free memory, which no "
		   "pause shows. That took %s.",
		   stalls.pauses, cost_phrase(process, stalls).text);
	return true;
}

/* A larger heap does not make the collections fewer that are asked for. */
static bool advise_on_crowding(const struct process *process, advice_list *list)
{
	double kept = known(cost_of(&process->run).heap_bytes);
	double percent = ratio(100 * kept, setting(process, JVM_MAX_HEAP));
	struct tally all = tally_generation(process, NULL);
	struct tally explicit = tally_causes(process, NULL, "System.gc()");

	if (percent < CROWDED_PERCENT ||
	    gc_cpu_share(process) < LEAST_CPU_PERCENT ||
	    all.collections - explicit.collections < MIN_COLLECTIONS ||
	    2 * explicit.wall_ns > all.wall_ns)
		return false;
	advice_add(list, "jvm-heap", raising_the_limit(process).text,
		   "The heap is still %.0f%% full after GC, with %s in use. So "
		   "it collected %.0f times, which took %.0f%% of its CPU.",
		   percent, bytes_label(kept).text, all.collections,
		   gc_cpu_share(process));
	return true;
}

/* The heap may be far below its limit, and resident memory then bounds it. */
static struct remedy widening_the_young(const struct process *process)
{
	double limit = setting(process, JVM_MAX_HEAP);
	double young = setting(process, JVM_MAX_YOUNG);
	double now = MIN(limit, known(cost_of(&process->run).rss_anon_bytes));
	double wider = MIB * ceil(in_mib(limit / 3));

	if (young && young < PINNED_YOUNG_SHARE * limit)
		return remedy_of("The young generation is held to %s. Start "
				 "Java with -Xmn%.0fm, a third of the heap. %s",
				 bytes_label(young).text, in_mib(wider),
				 memory_cost(process, wider - young).text);
	now = MAX(now, setting(process, JVM_INITIAL_HEAP));
	return resizing(process, now, HEAP_PER_BYTE_KEPT * now);
}

static void advise_on_young(const struct process *process, advice_list *list)
{
	struct tally young = tally_sum(
		tally_causes(process, "young", "Allocation Failure"),
		tally_causes(process, "young", "G1 Evacuation Pause"));

	if (per_second(process, young.collections) < LEAST_YOUNG_PER_SECOND ||
	    young.collections < MIN_COLLECTIONS ||
	    percent_of_run(process, young.work_ns) < LEAST_YOUNG_PERCENT ||
	    gc_cpu_share(process) < LEAST_CPU_PERCENT)
		return;
	advice_add(list, "jvm-heap", widening_the_young(process).text,
		   "The young generation filled up %.0f times a second. Those "
		   "collections took %s.",
		   per_second(process, young.collections),
		   cost_phrase(process, young).text);
}

static void advise_on_explicit(const struct process *process, advice_list *list)
{
	struct tally calls = tally_causes(process, "full", "System.gc()");
	int64_t collector =
		setting_of(process, &jvm_settings[JVM_COLLECTOR_IN_USE]);
	bool stops_the_world = collector < COLLECTOR_CMS;

	if (calls.pauses < MIN_COLLECTIONS || !are_costly(process, calls))
		return;
	/* A call can make a young collection too, in the same pause. */
	calls.collections = calls.pauses;
	advice_add(list, "jvm-explicit",
		   stops_the_world ?
			   "Remove the calls, or start Java with "
			   "-XX:+DisableExplicitGC. Garbage then stays longer, "
			   "and so does the memory of direct buffers, which "
			   "can run out." :
			   "Remove the calls, or start Java with "
			   "-XX:+ExplicitGCInvokesConcurrent, so that the "
			   "program runs on while they collect. That takes no "
			   "higher limit on the heap.",
		   "%.0f calls of System.gc() each stopped the program for a "
		   "full collection. They took %s.",
		   calls.pauses, cost_phrase(process, calls).text);
}

static struct remedy widening_regions(const struct process *process)
{
	double region = setting(process, JVM_REGION_SIZE);
	double wider = MIN(REGION_RAISE * region, LARGEST_REGION);

	while (wider > region &&
	       FEWEST_REGIONS * wider > setting(process, JVM_MAX_HEAP))
		wider /= 2;
	if (wider <= region)
		return remedy_of("Reuse those arrays, or split them into parts "
				 "of under half of G1HeapRegionSize.");
	return remedy_of("Start Java with -XX:G1HeapRegionSize=%.0fm. Arrays "
			 "are now humongous from %s, and would be from %s. "
			 "That takes no higher limit on the heap. Reuse or "
			 "split those that are larger still.",
			 in_mib(wider), bytes_label(region / 2).text,
			 bytes_label(wider / 2).text);
}

/* Each such pause starts a concurrent cycle, which costs more than it. */
static bool advise_on_humongous(const struct process *process,
				advice_list *list)
{
	struct tally all = tally_generation(process, NULL);
	struct tally forced =
		tally_causes(process, NULL, "G1 Humongous Allocation");

	if (forced.collections < MIN_HUMONGOUS ||
	    2 * forced.collections < all.collections ||
	    (!are_costly(process, forced) &&
	     gc_cpu_share(process) < LEAST_CPU_PERCENT))
		return false;
	advice_add(list, "jvm-humongous", widening_regions(process).text,
		   "%.0f of %.0f collections were set off by humongous arrays, "
		   "each of which gets whole regions of G1's to itself. They "
		   "took %s.",
		   forced.collections, all.collections,
		   cost_phrase(process, forced).text);
	return true;
}

/* A shorter wait is what any thread needs to get a CPU on a busy host. */
double jvm_wait_for_late_threads(const struct process *process)
{
	struct tally all = tally_generation(process, NULL);
	double wait_ns =
		known(period_counter(&process->run, &jvm_counter_sync));

	if (all.pauses < MIN_COLLECTIONS || 2 * wait_ns <= all.wall_ns ||
	    ratio(wait_ns, all.pauses) < LONG_NS)
		return 0;
	return MIN(wait_ns, all.wall_ns);
}

static struct remedy stopping_sooner(const struct process *process)
{
	static const char naming[] =
		"-XX:+SafepointTimeout -XX:SafepointTimeoutDelay=10 names the "
		"late thread.";

	if (setting_of(process, &jvm_settings[JVM_LOOP_SAFEPOINTS]) != 0)
		return remedy_of("Look for a thread that copies or clears huge "
				 "arrays, faults in mapped files, or cannot "
				 "get a CPU. %s",
				 naming);
	return remedy_of(
		"A thread cannot stop inside a compiled loop over an "
		"int. Start Java with -XX:+UseCountedLoopSafepoints%s, "
		"which slows such loops a little and takes no memory. "
		"If the wait stays, %s",
		release_of(process) >= FIRST_WITH_STRIP_MINING ?
			" -XX:LoopStripMiningIter=1000" :
			"",
		naming);
}

static bool advise_on_late_threads(const struct process *process,
				   advice_list *list)
{
	struct tally all = tally_generation(process, NULL);
	double wait_ns = jvm_wait_for_late_threads(process);

	if (!wait_ns)
		return false;
	advice_add(list, "jvm-safepoint", stopping_sooner(process).text,
		   "Of %s of pauses, %s (%.0f%%) went to waiting for the last "
		   "thread to stop, while the others stood still: %s a pause.",
		   time_label(all.wall_ns).text, time_label(wait_ns).text,
		   100 * ratio(wait_ns, all.wall_ns),
		   time_label(ratio(wait_ns, all.pauses)).text);
	return true;
}

void jvm_advise(const struct process *process, advice_list *list)
{
	bool waits = advise_on_late_threads(process, list);

	advise_on_explicit(process, list);
	/* Each of these would also earn those after it, but is more exact. */
	if (!advise_on_stalls(process, list) &&
	    !advise_on_humongous(process, list) &&
	    !advise_on_crowding(process, list) && !waits)
		advise_on_young(process, list);
}
