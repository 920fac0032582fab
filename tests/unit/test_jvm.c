/* HotSpot's rules of advice on both sides of their thresholds, and the heap's
 * level between G1's markings. */
#include "advice_checks.h"
#include "events.h"
#include "runtimes/jvm/jvm.h"
#include "runtimes/jvm/settings.h"

/* Ten seconds of a JVM with pauses that are alike. A figure of 0 is not known.
 */
struct run {
	const char *generation;
	const char *cause;
	int count;
	int64_t ns;
	int64_t sync_ns;
	int64_t cpu_ns;
	const char *version;
	int64_t settings[JVM_SETTINGS];
	bool loops_never_stop;
	int64_t gc_cpu_percent;
	int64_t kept;
	int64_t resident;
	int64_t cgroup_memory;
	int64_t stalls;
	int64_t stall_ns;
	int64_t errors;
	int64_t exit_status;
};

static void note(struct process *process, const struct counter_def *def,
		 int64_t value)
{
	if (value)
		sample_add(&process->run.sampled, def, value);
}

static void add_pauses(struct process *process, const struct run *run)
{
	struct gc_event event =
		example_pause(process, run->generation, run->ns);

	event.cause = run->cause;
	event.cpu_ns = run->cpu_ns ? run->cpu_ns : UNKNOWN;
	for (int i = 0; i < run->count; i++) {
		stats_list_add(&process->run.generations, &event);
		process_note(process, &event);
		note(process, &jvm_counter_sync, run->sync_ns);
	}
}

static struct process *process_of(const struct run *run)
{
	struct process *process = example_process(1);

	process->runtime = "jvm";
	string_replace(&process->version, run->version);
	process->run.observed_ns = 10 * SECOND;
	add_pauses(process, run);
	for (size_t i = 0; i < JVM_SETTINGS; i++)
		note(process, &jvm_settings[i], run->settings[i]);
	if (run->loops_never_stop)
		sample_add(&process->run.sampled,
			   &jvm_settings[JVM_LOOP_SAFEPOINTS], 0);
	note(process, &counter_process_cpu, 10 * SECOND);
	note(process, &counter_gc_cpu, run->gc_cpu_percent * SECOND / 10);
	note(process, &counter_heap_bytes, run->kept);
	note(process, &counter_heap_limit, run->settings[JVM_MAX_HEAP]);
	note(process, &counter_rss_anon, run->resident);
	note(process, &setting_cgroup_memory, run->cgroup_memory);
	note(process, &counter_stalls, run->stalls);
	note(process, &counter_stall_ns, run->stall_ns);
	note(process, &jvm_counter_out_of_heap, run->errors);
	note(process, &counter_exit_status, run->exit_status);
	return process;
}

static const struct run crowded = { "young",
				    "G1 Evacuation Pause",
				    5,
				    MILLISECOND,
				    .settings[JVM_MAX_HEAP] = 100 * MIB,
				    .gc_cpu_percent = 10,
				    .kept = 60 * MIB };

TEST(a_crowded_heap_must_also_cost_cpu)
{
	assert_earns(crowded, "jvm-heap");
	assert_string_equal(given.remedy,
			    "Start Java with -Xms224m -Xmx224m; its limit is "
			    "now 100 MiB. That takes up to 124 MiB more "
			    "memory.");
	assert_with(crowded, kept--, "");
	assert_with(crowded, count--, "");
	assert_with(crowded, gc_cpu_percent--, "");
	assert_with(crowded, cause = "System.gc()", "");
	assert_with(crowded, settings[JVM_MAX_HEAP] = 0, "");
}

TEST(a_larger_heap_must_fit)
{
	struct run large = crowded;

	assert_with(crowded, cgroup_memory = 200 * MIB, "jvm-heap");
	assert_null(strstr(given.remedy, "cgroup"));
	assert_with(crowded, cgroup_memory = 120 * MIB, "jvm-heap");
	assert_contains(given.remedy, "108 MiB to spare");
	large.settings[JVM_MAX_HEAP] = 14000 * MIB;
	assert_with(large, kept = 12000 * MIB, "jvm-heap");
	assert_contains(given.remedy, "-Xmx31744m");
}

TEST(young_collections_must_be_frequent_and_costly)
{
	struct run run = { "young",
			   "Allocation Failure",
			   20,
			   50 * MILLISECOND,
			   .settings[JVM_MAX_HEAP] = 3000 * MIB,
			   .gc_cpu_percent = 10,
			   .resident = 128 * MIB };

	assert_earns(run, "jvm-heap");
	assert_contains(given.remedy, "-Xms384m -Xmx3000m");
	assert_with(run, settings[JVM_MAX_YOUNG] = 10 * MIB, "jvm-heap");
	assert_contains(given.remedy, "-Xmn1000m");
	assert_with(run, ns--, "");
	assert_with(run, gc_cpu_percent--, "");
	run.ns *= 2;
	assert_with(run, count--, "");
}

TEST(the_remedy_for_explicit_collections_suits_the_collector)
{
	struct run run = { "full", "System.gc()", 5, .ns = 10 * MILLISECOND };

	assert_earns(run, "jvm-explicit");
	assert_contains(given.remedy, "+DisableExplicitGC");
	assert_with(run, settings[JVM_COLLECTOR_IN_USE] = COLLECTOR_G1,
		    "jvm-explicit");
	assert_contains(given.remedy, "+ExplicitGCInvokesConcurrent");
	assert_with(run, count--, "");
	assert_with(run, ns--, "");
	assert_with(run, generation = "young", "");
}

TEST(regions_grow_only_as_far_as_the_heap_allows)
{
	struct run run = { "young",
			   "G1 Humongous Allocation",
			   10,
			   MILLISECOND,
			   .settings = { [JVM_MAX_HEAP] = 1024 * MIB,
					 [JVM_REGION_SIZE] = MIB },
			   .gc_cpu_percent = 10 };

	assert_earns(run, "jvm-humongous");
	assert_contains(given.remedy, "G1HeapRegionSize=4m");
	assert_with(run, settings[JVM_MAX_HEAP] = 32 * MIB, "jvm-humongous");
	assert_contains(given.remedy, "G1HeapRegionSize=2m");
	assert_with(run, settings[JVM_REGION_SIZE] = 32 * MIB, "jvm-humongous");
	assert_null(strstr(given.remedy, "Start Java"));
	assert_with(run, count--, "");
	assert_with(run, gc_cpu_percent--, "");
}

TEST(stalls_must_add_up_and_replace_the_advice_on_the_heap)
{
	struct run run = crowded;

	run.stalls = 3;
	run.stall_ns = 200 * MILLISECOND;
	assert_earns(run, "jvm-stall");
	assert_with(run, stalls--, "jvm-heap");
	assert_with(run, stall_ns--, "jvm-heap");
}

TEST(a_late_thread_is_not_blamed_on_the_quota)
{
	struct run run = { "young",
			   "Allocation Failure",
			   5,
			   60 * MILLISECOND,
			   .sync_ns = 55 * MILLISECOND,
			   .cpu_ns = MILLISECOND,
			   .version = "17.0.1",
			   .loops_never_stop = true };

	assert_earns(run, "jvm-safepoint");
	assert_contains(given.remedy, "LoopStripMiningIter");
	assert_with(run, version = "21", "jvm-safepoint");
	assert_contains(given.remedy, "LoopStripMiningIter");
	assert_with(run, version = "8.0.472", "jvm-safepoint");
	assert_null(strstr(given.remedy, "LoopStripMiningIter"));
	assert_with(run, loops_never_stop = false, "jvm-safepoint");
	assert_null(strstr(given.remedy, "UseCountedLoopSafepoints"));
	assert_with(run, sync_ns = 30 * MILLISECOND, "off-cpu");
	assert_with(run, count--, "");
	run.ns = 12 * MILLISECOND;
	assert_with(run, sync_ns = 10 * MILLISECOND, "jvm-safepoint");
	assert_with(run, sync_ns = 10 * MILLISECOND - 1, "");
}

TEST(only_the_jvms_own_error_shows_a_full_heap)
{
	struct run run = { .settings[JVM_MAX_HEAP] = 64 * MIB,
			   .kept = 63 * MIB,
			   .exit_status = 1 };

	assert_earns(run, "");
	assert_with(run, errors = 2, "heap-full");
	assert_contains(given.evidence, "OutOfMemoryError 2 times");
	assert_contains(given.remedy, "-Xmx192m");
}

TEST(g1s_level_is_the_lowest_after_each_marking)
{
	static const struct {
		const char *generation;
		const char *phase;
		int64_t heap;
		int64_t level;
	} pauses[] = {
		{ "young", NULL, 10, UNKNOWN },
		{ "young", NULL, 90, UNKNOWN },
		{ "old", "G1PauseRemark", UNKNOWN, UNKNOWN },
		{ "young", NULL, 91, UNKNOWN },
		{ "old", "G1PauseCleanup", UNKNOWN, UNKNOWN },
		{ "young", NULL, 92, UNKNOWN },
		{ "mixed", NULL, 70, UNKNOWN },
		{ "mixed", NULL, 50, UNKNOWN },
		{ "young", NULL, 55, 50 },
		{ "young", NULL, 60, UNKNOWN },
		{ "old", "G1PauseRemark", UNKNOWN, UNKNOWN },
		{ "old", "G1PauseCleanup", UNKNOWN, UNKNOWN },
		{ "young", NULL, 65, UNKNOWN },
		{ "old", "G1PauseRemark", UNKNOWN, 65 },
		{ "full", NULL, 40, 40 },
		{ "young", NULL, 45, UNKNOWN },
		{ "young", NULL, 45, UNKNOWN },
	};
	uint64_t memo[MEASURE_MEMO_BYTES / sizeof(uint64_t)] = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(pauses); i++) {
		struct gc_event pause = { .generation = pauses[i].generation,
					  .phase = pauses[i].phase,
					  .heap_bytes = pauses[i].heap };
		counter_list sample = { 0 };

		jvm_note_pause(&pause, memo, &sample);
		assert_int_equal(counter_value(&sample, &counter_heap_bytes),
				 pauses[i].level);
		VECTOR_FREE(&sample);
	}
}

RUN_TESTS(
	cmocka_unit_test(a_crowded_heap_must_also_cost_cpu),
	cmocka_unit_test(a_larger_heap_must_fit),
	cmocka_unit_test(young_collections_must_be_frequent_and_costly),
	cmocka_unit_test(
		the_remedy_for_explicit_collections_suits_the_collector),
	cmocka_unit_test(regions_grow_only_as_far_as_the_heap_allows),
	cmocka_unit_test(stalls_must_add_up_and_replace_the_advice_on_the_heap),
	cmocka_unit_test(a_late_thread_is_not_blamed_on_the_quota),
	cmocka_unit_test(only_the_jvms_own_error_shows_a_full_heap),
	cmocka_unit_test(g1s_level_is_the_lowest_after_each_marking))
