/* PHP's cycle collector. Extensions need its functions, so even stripped builds
 * export them. */
#include "runtimes/php/php.h"

#include <stdio.h>
#include <string.h>

#define COLLECTOR "zend_gc_collect_cycles"
#define BANNER "X-Powered-By: PHP/"

enum php_limit {
	LIMIT_NO_GLOBALS
};

static bool recognise(struct binary *binary, struct plan *plan)
{
	const char *banner;

	if (!binary_symbol(binary, COLLECTOR))
		return false;
	banner = binary_string(binary,
			       binary_find_text(binary, BANNER, false, 0));
	if (banner)
		snprintf(plan->version, sizeof(plan->version), "%s",
			 banner + strlen(BANNER));
	return true;
}

static bool reads_global(const struct routine *routine, uint64_t address)
{
	struct access global;

	VECTOR_FOREACH(instruction, &routine->code)
		if (global_access(routine, instruction, &global) &&
		    global.reads && access_covers(&global, (int64_t)address, 1))
			return true;
	return false;
}

/* The address of the last global of that size that a getter reads, or 0. */
static uint64_t global_returned_by(const struct routine *getter, uint8_t size)
{
	struct access global;
	uint64_t address = 0;

	VECTOR_FOREACH(instruction, &getter->code)
		if (global_access(getter, instruction, &global) &&
		    global.reads && global.size == size)
			address = (uint64_t)global.at;
	return address;
}

/* opcache.huge_code_pages copies the code while PHP starts its modules.
 * php-fpm's master does that again at each reload, after an exec of itself
 * that its probes would outlive. It runs no scripts, so it needs none. */
static void plan_startup(struct binary *binary, struct startup *startup)
{
	const struct routine *getter =
		routine_named(binary, "php_get_module_initialized");

	startup->copies_code = true;
	startup->only_workers =
		binary_find_text(binary, "fpm-fcgi", false, 0) &&
		binary_find_text(binary, "master process (%s)", false, 0);
	if (getter)
		startup->flag = global_returned_by(getter, sizeof(bool));
	if (getter && !startup->flag)
		startup->flag = global_returned_by(getter, sizeof(int));
}

/* The flag that gc_enabled returns, if gc_status reads the fields after it. */
uint64_t php_find_globals(struct binary *binary)
{
	static const size_t fields[] = {
		offsetof(struct php_globals, threshold),
		offsetof(struct php_globals, roots),
		offsetof(struct php_globals, runs),
		offsetof(struct php_globals, collected)
	};
	const struct routine *getter = routine_named(binary, "gc_enabled");
	const struct routine *status =
		routine_named(binary, "zend_gc_get_status");
	uint64_t flag;

	if (!getter || !status)
		return 0;
	flag = global_returned_by(getter, sizeof(bool));
	for (size_t i = 0; flag && i < ARRAY_SIZE(fields); i++)
		if (!reads_global(status, flag + fields[i]))
			return 0;
	return flag;
}

static int plan_layout(struct binary *binary, struct plan *plan,
		       struct problem *problem)
{
	struct php_layout layout = { .globals = php_find_globals(binary) };

	/* Before 7.4 every call would pass for a collection. */
	if (*plan->version &&
	    version_number(plan->version) < VERSION_NUMBER(7, 4))
		return FAIL(problem, "it is older than 7.4");
	plan_startup(binary, &plan->startup);
	php_find_frames(binary, &layout);
	php_find_measures(binary, &layout);
	PLAN_SET_LAYOUT(plan, layout);
	return 0;
}

static bool can_be_sampled(const struct plan *plan)
{
	return ((const struct php_layout *)plan->layout)->globals;
}

static int plan_by_code(struct binary *binary, struct plan *plan,
			struct problem *problem)
{
	const struct routine *collector = routine_named(binary, COLLECTOR);
	/* A fatal error in a destructor leaves the collector by a long jump. */
	const struct routine *bailout = routine_named(binary, "_zend_bailout");
	const struct php_layout *layout = (const void *)plan->layout;

	if (!collector || !bailout)
		return FAIL(problem, "its collector cannot be decoded");
	if (plan_layout(binary, plan, problem) ||
	    plan_add_entry(plan, collector, PHP_ENTER, problem) ||
	    plan_add_entry(plan, bailout, PHP_BAILOUT, problem) ||
	    plan_add_exits(plan, collector, PHP_EXIT, true, problem) ||
	    (layout->current_frame &&
	     plan_pass_global(plan, binary, PHP_EXIT, layout->current_frame,
			      problem)))
		return -1;
	if (layout->globals)
		return plan_pass_global(plan, binary, PHP_ENTER,
					layout->globals, problem);
	plan->limitations |= 1U << LIMIT_NO_GLOBALS;
	return 0;
}

static const char *const roles[] = {
	[PHP_ENTER] = "enter", [PHP_EXIT] = "exit", [PHP_BAILOUT] = "bailout"
};
static const char *const generations[] = { "full" };
static const char *const causes[] = {
	[PHP_THRESHOLD] = "threshold", [PHP_EXPLICIT] = "explicit"
};
static const struct counter_def *const counters[] = {
	[PHP_BUFFERED] = COUNT_COUNTER("buffered_roots",
				       .help = "Possible roots of cycles that "
					       "the collector started from"),
	&php_futile_runs,
	&php_futile_cpu,
	&php_enabled,
	&php_threshold,
	&php_memory_limit,
};
static const char *const failed_checks[] = {
	[PHP_CHECK_COLLECTED] =
		"the collector's state is not where expected, so causes are "
		"left empty and each call counts as one collection",
	[PHP_CHECK_FRAMES] = "its frames were not found, as in a thread-safe "
			     "build, so stacks are left empty",
};
static const char *const library_marks[] = { "/vendor/", "/usr/share/php/",
					     "phar://", NULL };
static const char *const limitations[] = {
	[LIMIT_NO_GLOBALS] = "the collector's state was not found, as in a "
			     "thread-safe build, so causes are left empty and "
			     "each call counts as one collection",
};

const struct runtime php_runtime = {
	.name = "php",
	.recognise = recognise,
	.plan_by_code = plan_by_code,
	.remedy = "use PHP 7.4 or later, with its unwind tables",
	.forks = true,
	.worker_title = "php-fpm: pool",
	.moves_code = true,
	.roles = NAMES(roles),
	.generations = NAMES(generations),
	.causes = NAMES(causes),
	.counters = NAMES(counters),
	.failed_checks = NAMES(failed_checks),
	.limitations = NAMES(limitations),
	.plan_count = php_plan_count,
	.read_count = php_read_count,
	.samples = { plan_layout, can_be_sampled, NULL, NULL },
	.stacks = { php_name_frame, .library_marks = library_marks },
	/* It runs again after it has called destructors. */
	.max_collections_per_pause = 2,
	.measures = { .measure = php_measure, .note_pause = php_note_pause },
	.advise = php_advise,
};
