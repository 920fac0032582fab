/* CRuby: the layout of each version's objspace, and the names of its
 * numbers. */
#include "runtimes/ruby/ruby.h"

#include <stdio.h>
#include <string.h>

#define OLDEST VERSION_NUMBER(2, 7)
#define FIRST_TO_SPLIT_ITS_TIME VERSION_NUMBER(3, 3)

/* Fields that no getter reveals. 0 means that the version lacks it. */
static const struct known_version {
	int version;
	int flags;
	int count;
	/* These are from the count. */
	int marked;
	int total_time;
	int freed;
	/* These are from objspace. From 3.3 each size pool counts what it
	 * frees. */
	int pool_slot_size;
	int pool_freed;
	int pool_stride;
} known_versions[] = {
	{ VERSION_NUMBER(2, 7), .marked = -0xb8, .freed = 8 },
	{ VERSION_NUMBER(3, 0), .marked = -0xc0, .freed = 8 },
	{ VERSION_NUMBER(3, 1), .marked = -0xc0, .total_time = 0x20,
	  .freed = 8 },
	{ VERSION_NUMBER(3, 2), .marked = -0xc0, .total_time = 0x10,
	  .freed = 8 },
	{ VERSION_NUMBER(3, 3), .marked = -0xc0, .pool_slot_size = 0x20,
	  .pool_freed = 0x58, .pool_stride = 0xe0 },
	{ VERSION_NUMBER(3, 4), .flags = 0x14, .count = 0x3f0, .marked = -0xb8,
	  .pool_slot_size = 0x28, .pool_freed = 0x50, .pool_stride = 0x90 },
	{ VERSION_NUMBER(4, 0), .flags = 0x1c, .count = 0x418, .marked = -0xb8,
	  .pool_slot_size = 0x28, .pool_freed = 0x58, .pool_stride = 0x98 },
};

/* A collector built as a library exports only rb_gc_impl_gc_count. */
static bool recognise(struct binary *binary, struct plan *plan)
{
	const char *version =
		binary_string(binary, binary_symbol(binary, "ruby_version"));

	if (!binary_symbol(binary, "rb_gc_count") &&
	    !binary_symbol(binary, "rb_gc_impl_gc_count"))
		return false;
	snprintf(plan->version, sizeof(plan->version), "%s",
		 version ? version : "");
	return true;
}

/* A collector's library has no version, and a newer Ruby may have kept its
 * predecessor's layout. Then the anchors decide, and the handlers check. */
static const struct known_version *find_known(
	int version, const struct ruby_anchors *anchors)
{
	int newest = known_versions[ARRAY_SIZE(known_versions) - 1].version;
	bool by_anchors = !version || version > newest;

	for (size_t i = 0; i < ARRAY_SIZE(known_versions); i++) {
		const struct known_version *known = &known_versions[i];

		if (by_anchors ? known->flags == anchors->flags &&
					 known->count == anchors->count :
				 known->version == version)
			return known;
	}
	return NULL;
}

/* Of a version that is not known, only what can be checked is read. */
static struct ruby_layout layout_for(const struct known_version *known,
				     const struct ruby_anchors *anchors)
{
	bool is_2_7 = known && known->version == OLDEST;
	int count = (int)anchors->count;
	struct ruby_layout layout = {
		.flags = (uint16_t)anchors->flags,
		.count = (uint16_t)count,
		.info = (uint16_t)(count - (is_2_7 ? INFO_BELOW_COUNT_2_7 :
						     INFO_BELOW_COUNT)),
		.majors = (uint16_t)(count - (is_2_7 ? 0x28 : 0x30)),
		.bytes = (uint16_t)(count + FARTHEST_PAST_COUNT),
	};

	if (!known)
		return layout;
	layout.marked = (uint16_t)(count + known->marked);
	layout.compactions = is_2_7 ? 0 : (uint16_t)(layout.majors + 8);
	layout.freed = (uint16_t)(known->freed ? count + known->freed :
						 known->pool_freed);
	/* A pool counts what it makes just before what it frees. Older versions
	 * do that after the flags and the mask of event hooks. */
	layout.allocated =
		(uint16_t)(known->pool_freed ? known->pool_freed - 8 :
					       layout.flags + 8);
	layout.pool_slot_size = (uint16_t)known->pool_slot_size;
	layout.pool_stride = (uint16_t)known->pool_stride;
	if (known->total_time)
		layout.total_time = (uint16_t)(count + known->total_time);
	if (known->version >= FIRST_TO_SPLIT_ITS_TIME) {
		layout.mark_time = (uint16_t)(count + 8);
		layout.sweep_time = (uint16_t)(count + 0x20);
	}
	return layout;
}

static int64_t field_of(struct binary *binary, const char *getter,
			const char *library_getter)
{
	uint64_t entry = binary_symbol(binary, getter);
	int64_t offset;

	if (!entry)
		entry = binary_symbol(binary, library_getter);
	return returned_field(binary, entry, &offset) && offset > 0 &&
			       offset < OBJSPACE_COPY_BYTES ?
		       offset :
		       0;
}

static struct ruby_anchors anchors_by_getters(struct binary *binary)
{
	return (struct ruby_anchors){
		.flags = field_of(binary, "rb_during_gc",
				  "rb_gc_impl_during_gc_p"),
		.count = field_of(binary, "rb_gc_count", "rb_gc_impl_gc_count"),
	};
}

static int plan_layout(struct binary *binary,
		       const struct ruby_anchors *anchors, struct plan *plan,
		       struct problem *problem)
{
	int version = version_number(plan->version);
	struct ruby_layout layout;

	if (anchors->count < 0x100 ||
	    anchors->count > OBJSPACE_COPY_BYTES - FARTHEST_PAST_COUNT)
		return FAIL(problem,
			    "the collector's state has an unknown layout");
	layout = layout_for(find_known(version, anchors), anchors);
	layout.frames = ruby_frames_of(version);
	/* Only 2.7 has this. Later ones keep it in each thread's storage. */
	layout.context =
		binary_symbol(binary, "ruby_current_execution_context_ptr");
	PLAN_SET_LAYOUT(plan, layout);
	return 0;
}

static int complete_plan(struct binary *binary, int version,
			 const struct ruby_anchors *anchors,
			 const routine_list *holders, struct plan *plan,
			 struct problem *problem)
{
	const struct known_version *known = find_known(version, anchors);
	const struct ruby_layout *layout = (const void *)plan->layout;

	if (plan_layout(binary, anchors, plan, problem) ||
	    (layout->context && plan_pass_global(plan, binary, RUBY_EXIT,
						 layout->context, problem)))
		return -1;
	if (known && known->version < FIRST_TO_SPLIT_ITS_TIME)
		return ruby_find_end_of_marking(binary, anchors, holders, plan,
						problem);
	return 0;
}

static int plan_samples(struct binary *binary, struct plan *plan,
			struct problem *problem)
{
	struct ruby_anchors anchors = anchors_by_getters(binary);

	return plan_layout(binary, &anchors, plan, problem);
}

/* Only in a version that is known can samples tell one pause from the next. */
static bool can_be_sampled(const struct plan *plan)
{
	const struct ruby_layout *layout = (const void *)plan->layout;

	return plan->has_count && layout->flags && layout->allocated;
}

static int plan_by_code(struct binary *binary, struct plan *plan,
			struct problem *problem)
{
	struct ruby_anchors anchors = anchors_by_getters(binary);
	int version = version_number(plan->version);
	routine_list holders = { 0 };
	int result;

	if (version && version < OLDEST)
		return FAIL(problem, "it is older than 2.7");
	plan->collector_is_pluggable = version && !anchors.count;
	result = ruby_find_pauses(binary, &anchors, &holders, plan, problem);
	if (!result)
		result = complete_plan(binary, version, &anchors, &holders,
				       plan, problem);
	VECTOR_FREE(&holders);
	return result;
}

static const char *const roles[] = {
	[RUBY_ENTER] = "enter",
	[RUBY_EXIT] = "exit",
	[RUBY_MARKED] = "marked",
	[RUBY_USDT_MARK_BEGIN] = "gc__mark__begin",
	[RUBY_USDT_MARK_END] = "gc__mark__end",
	[RUBY_USDT_SWEEP_BEGIN] = "gc__sweep__begin",
	[RUBY_USDT_SWEEP_END] = "gc__sweep__end",
};

static int plan_by_usdt(struct binary *binary, struct plan *plan,
			struct problem *problem)
{
	plan->method = METHOD_USDT_PARTIAL;
	for (int role = RUBY_USDT_MARK_BEGIN; role <= RUBY_USDT_SWEEP_END;
	     role++)
		if (plan_add_usdt(plan, binary, "ruby", roles[role], role,
				  problem))
			return -1;
	return 0;
}

static const struct counter_def *const counters[] = {
	[RUBY_MARK_NS] = TIME_COUNTER("mark", .help = "Time spent marking"),
	[RUBY_SWEEP_NS] = TIME_COUNTER("sweep", .help = "Time spent sweeping"),
	[RUBY_RUNTIME_NS] = TIME_COUNTER(
		"runtime", .help = "The change in Ruby's own GC.total_time"),
	&ruby_settings[RUBY_MALLOC_LIMIT],
	&ruby_settings[RUBY_MALLOC_LIMIT_MAX],
	&ruby_settings[RUBY_OLDMALLOC_LIMIT],
	&ruby_settings[RUBY_OLDMALLOC_LIMIT_MAX],
	&ruby_settings[RUBY_INIT_SLOTS],
	&ruby_settings[RUBY_POOL_0_INIT_SLOTS],
	&ruby_settings[RUBY_FREE_SLOTS],
	&ruby_settings[RUBY_GROWTH_MAX_SLOTS],
	&ruby_settings[RUBY_GROWTH_FACTOR],
	&ruby_settings[RUBY_OLDOBJECT_LIMIT_FACTOR],
};

/* 3.1 and 3.2 add a pause to GC.total_time after its exit probe, so the last
 * one is still owed. It is left out if another pause has run since. */
static void last_poll(const struct poll *poll, counter_list *sample)
{
	const struct ruby_layout *layout = (const void *)poll->plan->layout;
	const struct memory_reader *memory = poll->memory;
	const struct ruby_process *state = poll->state;
	uint8_t objspace[OBJSPACE_COPY_BYTES];
	const uint16_t offsets[] = { layout->count, layout->freed,
				     layout->marked, layout->total_time };
	uint64_t now[ARRAY_SIZE(offsets)];

	if (!memory || !layout->total_time || !state->objspace ||
	    state->distrusted || layout->bytes > sizeof(objspace) ||
	    !memory->read(memory, state->objspace, objspace, layout->bytes))
		return;
	for (size_t i = 0; i < ARRAY_SIZE(offsets); i++) {
		if (offsets[i] + sizeof(uint64_t) > layout->bytes)
			return;
		memcpy(&now[i], objspace + offsets[i], sizeof(uint64_t));
	}
	if (now[0] == state->count && now[1] == state->freed &&
	    now[2] == state->marked && now[3] > state->runtime_ns)
		VECTOR_PUSH(sample,
			    ((struct counter){
				    counters[RUBY_RUNTIME_NS],
				    (int64_t)(now[3] - state->runtime_ns) }));
}

static const char *const generations[] = {
	[RUBY_MINOR] = "minor", [RUBY_MAJOR] = "major"
};
static const char *const phases[] = {
	[RUBY_MARK] = "mark",
	[RUBY_SWEEP] = "sweep",
	[RUBY_MARK | RUBY_SWEEP] = "mark+sweep",
	[RUBY_COMPACT] = "compact",
};

#define TRIGGERS(reason)                                         \
	NULL, "newobj" reason, "malloc" reason, "method" reason, \
		"capi" reason, "stress" reason
static const char *const causes[] = {
	TRIGGERS(""),	    TRIGGERS("/nofree"), TRIGGERS("/oldgen"),
	TRIGGERS("/shady"), TRIGGERS("/force"),	 TRIGGERS("/oldmalloc"),
};
_Static_assert(ARRAY_SIZE(causes) == 6 * (size_t)RUBY_TRIGGERS,
	       "a cause for each trigger and reason");

static const char *const failed_checks[] = {
	[RUBY_CHECK_COUNTS] =
		"minor and major collections do not add up to GC.count, so "
		"generations, causes and counters are left empty",
	[RUBY_CHECK_POOLS] =
		"the size pools are not where this version keeps them, so "
		"freed objects and counters are left empty",
	[RUBY_CHECK_TOTALS] = "a running total of Ruby's moved in a way that "
			      "it cannot, so it is left empty",
	[RUBY_CHECK_COVERAGE] = "a collection began outside the probes, so "
				"counts and times are lower bounds",
	[RUBY_CHECK_FRAMES] = "frames are not laid out as usual in this "
			      "version, so stacks are left empty",
};
static const char *const library_marks[] = { "/gems/",	     "/lib/ruby/",
					     "/lib64/ruby/", "/share/ruby/",
					     "<internal:",   NULL };

const struct runtime ruby_runtime = {
	.name = "ruby",
	.recognise = recognise,
	.plan_by_code = plan_by_code,
	.plan_by_usdt = plan_by_usdt,
	.remedy = "use CRuby 2.7 or later with its default collector",
	.usdt_limitations =
		"times are lower bounds, and generations and causes are "
		"left empty",
	.forks = true,
	.roles = NAMES(roles),
	.generations = NAMES(generations),
	.phases = NAMES(phases),
	.causes = NAMES(causes),
	.counters = NAMES(counters),
	.failed_checks = NAMES(failed_checks),
	.plan_count = ruby_plan_count,
	.read_count = ruby_read_count,
	.last_poll = last_poll,
	.measures = { .measure = ruby_measure },
	.census = { ruby_plan_census, ruby_take_census,
		    .finds_holders = false },
	.samples = { plan_samples, can_be_sampled, ruby_locate, NULL },
	.stacks = { ruby_name_frame, .library_marks = library_marks },
	.advise = ruby_advise,
};
