#include "runtimes/jvm/settings.h"

#include "runtimes/jvm/flags.h"
#include "runtimes/runtime.h"

static const struct value_word collectors[] = {
	{ COLLECTOR_SERIAL, "Serial" },
	{ COLLECTOR_PARALLEL, "Parallel" },
	{ COLLECTOR_CMS, "CMS" },
	{ COLLECTOR_G1, "G1" },
	{ COLLECTOR_Z, "ZGC" },
	{ COLLECTOR_SHENANDOAH, "Shenandoah" },
	{ COLLECTOR_GENERATIONAL_SHENANDOAH, "generational Shenandoah" },
	{ COLLECTOR_EPSILON, "Epsilon" },
	{ 0 },
};
static const struct value_word on_or_off[] = { { 0, "off" },
					       { 1, "on" },
					       { 0 } };

#define FLAG_HELP "The JVM's flag of that name"
#define SIZE(flag, word) \
	SETTING(flag, word "_bytes", .unit = UNIT_BYTES, .help = FLAG_HELP)
#define SWITCH(flag, word) \
	SETTING(flag, word, .words = on_or_off, .help = FLAG_HELP)

const struct counter_def jvm_settings[JVM_SETTINGS] = {
	[JVM_COLLECTOR_IN_USE] =
		SETTING("collector", "collector", .words = collectors,
			.help = "The collector that the JVM uses"),
	[JVM_MAX_HEAP] = SIZE("MaxHeapSize", "max_heap"),
	[JVM_INITIAL_HEAP] = SIZE("InitialHeapSize", "initial_heap"),
	[JVM_MAX_YOUNG] = SIZE("MaxNewSize", "max_new"),
	[JVM_REGION_SIZE] = SIZE("G1HeapRegionSize", "g1_region"),
	[JVM_EXPLICIT_DISABLED] =
		SWITCH("DisableExplicitGC", "disable_explicit_gc"),
	[JVM_EXPLICIT_CONCURRENT] =
		SWITCH("ExplicitGCInvokesConcurrent", "explicit_gc_concurrent"),
	[JVM_LOOP_SAFEPOINTS] =
		SWITCH("UseCountedLoopSafepoints", "counted_loop_safepoints"),
};

static int64_t collector_of(struct vm_flags *flags, const char *version)
{
	static const struct {
		const char *flag;
		enum jvm_collector collector;
	} choices[] = {
		{ "UseG1GC", COLLECTOR_G1 },
		{ "UseSerialGC", COLLECTOR_SERIAL },
		{ "UseParallelGC", COLLECTOR_PARALLEL },
		{ "UseZGC", COLLECTOR_Z },
		{ "UseConcMarkSweepGC", COLLECTOR_CMS },
		{ "UseEpsilonGC", COLLECTOR_EPSILON },
	};

	for (size_t i = 0; i < ARRAY_SIZE(choices); i++)
		if (vm_flag_is_on(flags, choices[i].flag))
			return choices[i].collector;
	if (vm_flag_is_on(flags, "UseShenandoahGC"))
		return vm_text_is(flags->vm,
				  vm_flag_number(flags, "ShenandoahGCMode"),
				  "generational") ?
			       COLLECTOR_GENERATIONAL_SHENANDOAH :
			       COLLECTOR_SHENANDOAH;
	/* When 8 chooses Serial by itself, it sets no flag. */
	return version_number(version) < VERSION_NUMBER(9, 0) ?
		       COLLECTOR_SERIAL :
		       UNKNOWN;
}

/* A size that is not set is 0, or the largest there is. */
static int64_t size_of(struct vm_flags *flags, enum jvm_setting setting)
{
	int64_t size =
		(int64_t)vm_flag_number(flags, jvm_settings[setting].label);

	return size > 0 ? size : UNKNOWN;
}

static int64_t switch_unless(struct vm_flags *flags, enum jvm_setting setting,
			     bool usual)
{
	bool is_on = vm_flag_is_on(flags, jvm_settings[setting].label);

	return is_on == usual ? UNKNOWN : is_on;
}

static void read_values(struct vm_flags *flags, const char *version,
			int64_t *values)
{
	int64_t collector = collector_of(flags, version);

	values[JVM_COLLECTOR_IN_USE] = collector;
	values[JVM_MAX_HEAP] = size_of(flags, JVM_MAX_HEAP);
	values[JVM_INITIAL_HEAP] = size_of(flags, JVM_INITIAL_HEAP);
	values[JVM_MAX_YOUNG] = collector <= COLLECTOR_G1 ?
					size_of(flags, JVM_MAX_YOUNG) :
					UNKNOWN;
	values[JVM_REGION_SIZE] = collector == COLLECTOR_G1 ?
					  size_of(flags, JVM_REGION_SIZE) :
					  UNKNOWN;
	values[JVM_EXPLICIT_DISABLED] =
		switch_unless(flags, JVM_EXPLICIT_DISABLED, false);
	values[JVM_EXPLICIT_CONCURRENT] =
		switch_unless(flags, JVM_EXPLICIT_CONCURRENT, false);
	values[JVM_LOOP_SAFEPOINTS] =
		switch_unless(flags, JVM_LOOP_SAFEPOINTS, true);
}

bool jvm_settings_read(struct vm *vm, const char *version, int64_t *values)
{
	struct vm_flags flags;
	bool has_failed;
	uint64_t heap;

	/* The flags are settled before the heap is made. */
	if (!vm_static_word(vm, "Universe", "_collectedHeap", &heap) || !heap ||
	    !vm_flags_read(vm, &flags))
		return false;
	read_values(&flags, version, values);
	has_failed = flags.has_failed;
	vm_flags_free(&flags);
	return !has_failed;
}
