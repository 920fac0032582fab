#include "runtimes/analysis.h"

#include <string.h>

#include "base/text.h"
#include "runtimes/untraceable.h"

typedef int planner_fn(struct binary *binary, struct plan *plan,
		       struct problem *problem);

static bool try_method(struct binary *binary, planner_fn *planner,
		       enum method method, struct plan *plan,
		       struct problem *problem)
{
	plan->method = method;
	plan->site_count = plan->limitations = 0;
	memset(plan->layout, 0, sizeof(plan->layout));
	if (!planner)
		problem_set(problem,
			    "gctrace does not trace this runtime that way");
	else if (!planner(binary, plan, problem))
		return true;
	plan->site_count = 0;
	return false;
}

static void add_attempt(struct text *tried, const char *method,
			const struct problem *problem)
{
	text_addf(tried, "%s: %s; ", method, problem->text);
}

static enum verdict accept(const struct runtime *runtime,
			   const struct plan *plan, struct text *reason)
{
	if (plan->method != METHOD_CODE && plan->method != METHOD_SAMPLE &&
	    runtime->usdt_limitations)
		text_addf(reason, "with its USDT probes, %s",
			  runtime->usdt_limitations);
	for (size_t i = 0; i < runtime->limitations.count; i++)
		if (plan->limitations & 1U << i)
			text_addf(reason, "%s%s", reason->length ? "; " : "",
				  runtime->limitations.items[i]);
	return VERDICT_ACCEPTED;
}

static void plan_count(struct binary *binary, struct plan *plan)
{
	const struct runtime *runtime = runtimes[plan->runtime];

	plan->has_count =
		runtime->plan_count && runtime->plan_count(binary, plan);
}

bool plan_can_be_sampled(const struct plan *plan)
{
	const struct sample_hooks *hooks = &runtimes[plan->runtime]->samples;

	return hooks->plan && hooks->suffices(plan);
}

static bool try_samples(struct binary *binary, struct plan *plan,
			struct problem *problem)
{
	if (!try_method(binary, runtimes[plan->runtime]->samples.plan,
			METHOD_SAMPLE, plan, problem))
		return false;
	plan_count(binary, plan);
	if (plan_can_be_sampled(plan))
		return true;
	problem_set(problem, "its collector's state was not found");
	return false;
}

/* If this fails, `tried` says what went wrong with each method. */
static bool try_probes(struct binary *binary, enum method method,
		       struct plan *plan, struct text *tried)
{
	const struct runtime *runtime = runtimes[plan->runtime];
	struct problem problem;

	if (method == METHOD_BEST && runtime->prefers_usdt &&
	    try_method(binary, runtime->plan_by_usdt, METHOD_USDT, plan,
		       &problem))
		return true;
	if (method != METHOD_USDT) {
		if (try_method(binary, runtime->plan_by_code, METHOD_CODE, plan,
			       &problem))
			return true;
		if (runtime->plan_by_code || method == METHOD_CODE)
			add_attempt(tried, "code analysis", &problem);
	}
	if (method != METHOD_CODE) {
		if (try_method(binary, runtime->plan_by_usdt, METHOD_USDT, plan,
			       &problem))
			return true;
		if (runtime->plan_by_usdt || method == METHOD_USDT)
			add_attempt(tried, "USDT", &problem);
	}
	return false;
}

static bool choose_method(struct binary *binary,
			  const struct analysis_request *request,
			  struct plan *plan, struct text *reason)
{
	bool is_free = request->method == METHOD_BEST;
	struct problem problem;

	if (request->method == METHOD_SAMPLE) {
		if (try_samples(binary, plan, &problem))
			return true;
		add_attempt(reason, "sampling", &problem);
		return false;
	}
	if (is_free && request->sample_hot && runtimes[plan->runtime]->hot &&
	    try_samples(binary, plan, &problem)) {
		text_add(reason,
			 "it is sampled, since probes slow this runtime; "
			 "to time each pause, name it with -r or -p");
		return true;
	}
	if (try_probes(binary, request->method, plan, reason)) {
		plan_count(binary, plan);
		return true;
	}
	if (!is_free || !try_samples(binary, plan, &problem))
		return false;
	text_add(reason, "so it is sampled, and its times are estimates");
	return true;
}

static enum verdict make_plan(struct binary *binary,
			      const struct analysis_request *request,
			      struct plan *plan, struct text *reason)
{
	const struct runtime *runtime = runtimes[plan->runtime];

	if (choose_method(binary, request, plan, reason))
		return accept(runtime, plan, reason);
	plan->has_count = false;
	text_add(reason, request->method == METHOD_BEST ?
				 runtime->remedy :
				 "try without --method");
	return VERDICT_REFUSED;
}

static void note_extent(const struct binary *binary, struct plan *plan)
{
	const struct segment *first = binary->segments.items;

	plan->first_address = first->address - first->offset;
	VECTOR_FOREACH(segment, &binary->segments) {
		if (!segment->executable)
			continue;
		if (!plan->code.size) {
			plan->code.address = segment->address;
			plan->code.offset = segment->offset;
		}
		plan->code.size =
			segment->address + segment->size - plan->code.address;
	}
}

static enum verdict judge(struct binary *binary,
			  const struct analysis_request *request,
			  struct plan *plan, struct text *reason)
{
	const char *architecture = binary_architecture(binary);
	enum verdict verdict = VERDICT_REFUSED;

	if (!architecture) {
		text_add(reason, "it is not built for " ARCHITECTURES
				 ", the architectures that gctrace knows");
		return verdict;
	}
	if (binary_is_native(binary) || request->any_architecture)
		verdict = make_plan(binary, request, plan, reason);
	if (!binary_is_native(binary))
		text_addf(
			reason,
			"%sit is built for %s, so this machine cannot trace it",
			reason->length ? "; " : "", architecture);
	return verdict;
}

static void name_what_else_it_is(struct binary *binary, uint32_t wanted,
				 struct analysis *analysis)
{
	const struct untraceable *kind = untraceable_recognise(binary, wanted);

	problem_set(&analysis->reason, "%s",
		    kind ? kind->reason :
			   "it holds no collector that gctrace knows");
	if (!kind)
		return;
	analysis->verdict = VERDICT_UNTRACEABLE;
	analysis->untraceable = (uint32_t)(kind - untraceables);
}

static void plan_census(struct binary *binary, struct analysis *analysis)
{
	const struct runtime *runtime = runtimes[analysis->plan.runtime];

	if (!runtime->census.plan) {
		problem_set(&analysis->reason,
			    "its runtime is %s, and a census is only for "
			    "CPython and CRuby",
			    runtime->name);
		analysis->verdict = VERDICT_REFUSED;
	} else if (analysis->verdict == VERDICT_ACCEPTED) {
		if (runtime->census.plan(binary, &analysis->plan,
					 &analysis->reason))
			analysis->verdict = VERDICT_REFUSED;
	}
}

static void analyse_binary(struct binary *binary,
			   const struct analysis_request *request,
			   struct analysis *analysis)
{
	struct text reason = { 0 };

	for (uint32_t i = 0; i < runtime_count; i++) {
		if (!(request->runtimes & 1U << i) ||
		    !runtimes[i]->recognise(binary, &analysis->plan))
			continue;
		analysis->plan.runtime = i;
		analysis->plan.deep = request->deep;
		analysis->plan.garbage = request->garbage;
		/* A loader gives one only to files that ask for it there. */
		analysis->plan.allows_shadow_stack =
			binary_section(binary, ".note.gnu.property") != NULL;
		analysis->verdict =
			judge(binary, request, &analysis->plan, &reason);
		if (analysis->verdict == VERDICT_ACCEPTED &&
		    binary->segments.count)
			note_extent(binary, &analysis->plan);
		problem_set(&analysis->reason, "%s", text_string(&reason));
		text_free(&reason);
		if (request->for_census)
			plan_census(binary, analysis);
		return;
	}
	name_what_else_it_is(binary, request->runtimes, analysis);
}

void analyse(void *bytes, size_t size, const struct analysis_request *request,
	     struct analysis *analysis)
{
	struct binary *binary;

	memset(analysis, 0, sizeof(*analysis));
	binary = binary_open(bytes, size, &analysis->reason);
	if (!binary)
		return;
	analyse_binary(binary, request, analysis);
	binary_close(binary);
}

const char *analysis_runtime_name(const struct analysis *analysis)
{
	if (analysis->verdict == VERDICT_UNTRACEABLE)
		return untraceables[analysis->untraceable].name;
	if (analysis->verdict == VERDICT_ACCEPTED ||
	    analysis->verdict == VERDICT_REFUSED)
		return runtimes[analysis->plan.runtime]->name;
	return NULL;
}

static bool sites_are_well_formed(const struct plan *plan, uint64_t file_size)
{
	if ((plan->method == METHOD_SAMPLE ?
		     plan->site_count || !plan_can_be_sampled(plan) :
		     !plan->site_count) ||
	    plan->site_count > MAX_SITES || plan->method == METHOD_BEST ||
	    plan->method >= METHOD_COUNT ||
	    plan->symbols.size > MAX_SYMBOL_BYTES ||
	    (plan->has_count && !runtimes[plan->runtime]->read_count) ||
	    (plan->startup.only_workers &&
	     !runtimes[plan->runtime]->worker_title))
		return false;
	for (uint32_t i = 0; i < plan->site_count; i++) {
		const struct site *site = &plan->sites[i];

		if (site->offset >= file_size || site->semaphore >= file_size ||
		    !name_at(&runtimes[plan->runtime]->roles,
			     site->cookie.role))
			return false;
	}
	return true;
}

bool analysis_is_well_formed(const struct analysis *analysis,
			     uint64_t file_size)
{
	const struct plan *plan = &analysis->plan;

	if (analysis->verdict >= VERDICT_COUNT ||
	    analysis->untraceable >= untraceable_count ||
	    plan->runtime >= runtime_count ||
	    !memchr(plan->version, '\0', sizeof(plan->version)) ||
	    !memchr(analysis->reason.text, '\0', sizeof(analysis->reason.text)))
		return false;
	return analysis->verdict != VERDICT_ACCEPTED ||
	       sites_are_well_formed(plan, file_size);
}
