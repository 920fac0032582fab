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
	if (plan->method != METHOD_CODE && runtime->usdt_limitations)
		text_addf(reason, "with its USDT probes, %s",
			  runtime->usdt_limitations);
	for (size_t i = 0; i < runtime->limitations.count; i++)
		if (plan->limitations & 1U << i)
			text_addf(reason, "%s%s", reason->length ? "; " : "",
				  runtime->limitations.items[i]);
	return VERDICT_ACCEPTED;
}

static enum verdict make_plan(struct binary *binary,
			      const struct runtime *runtime, enum method method,
			      struct plan *plan, struct text *reason)
{
	struct problem problem;

	if (method == METHOD_BEST && runtime->prefers_usdt &&
	    try_method(binary, runtime->plan_by_usdt, METHOD_USDT, plan,
		       &problem))
		return accept(runtime, plan, reason);
	if (method != METHOD_USDT) {
		if (try_method(binary, runtime->plan_by_code, METHOD_CODE, plan,
			       &problem))
			return accept(runtime, plan, reason);
		if (runtime->plan_by_code || method == METHOD_CODE)
			add_attempt(reason, "code analysis", &problem);
	}
	if (method != METHOD_CODE) {
		if (try_method(binary, runtime->plan_by_usdt, METHOD_USDT, plan,
			       &problem))
			return accept(runtime, plan, reason);
		if (runtime->plan_by_usdt || method == METHOD_USDT)
			add_attempt(reason, "USDT", &problem);
	}
	text_add(reason, method == METHOD_BEST ? runtime->remedy :
						 "try without --method");
	return VERDICT_REFUSED;
}

static enum verdict judge(struct binary *binary, const struct runtime *runtime,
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
		verdict = make_plan(binary, runtime, request->method, plan,
				    reason);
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
	const struct segment *first = binary->segments.items;

	if (!runtime->census.plan) {
		problem_set(&analysis->reason,
			    "its runtime is %s, and a census is only for "
			    "CPython and CRuby",
			    runtime->name);
		analysis->verdict = VERDICT_REFUSED;
	} else if (analysis->verdict == VERDICT_ACCEPTED) {
		analysis->plan.first_address = first->address - first->offset;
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
		analysis->verdict = judge(binary, runtimes[i], request,
					  &analysis->plan, &reason);
		analysis->plan.has_count =
			analysis->verdict == VERDICT_ACCEPTED &&
			runtimes[i]->plan_count &&
			runtimes[i]->plan_count(binary, &analysis->plan);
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
	if (!plan->site_count || plan->site_count > MAX_SITES ||
	    plan->method == METHOD_BEST || plan->method >= METHOD_COUNT ||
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
