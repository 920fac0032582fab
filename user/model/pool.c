#include "model/pool.h"

#include <sys/param.h>

#include "base/text.h"
#include "model/audit.h"

#define MAX_FORGOTTEN_WORKLOADS 64
#define COMPARE(one, other) (((one) > (other)) - ((one) < (other)))

static int compare_workloads(const struct process *one,
			     const struct process *other)
{
	return strcmp(one->runtime, other->runtime) ?:
		       strcmp(process_workload(one), process_workload(other));
}

static int by_longest_pause(const struct process *one,
			    const struct process *other)
{
	return COMPARE(other->longest_ns, one->longest_ns)		     ?:
		       COMPARE(process_is_idle(one), process_is_idle(other)) ?:
		       COMPARE(one->pid, other->pid)			     ?:
		       COMPARE(one->started, other->started);
}

static int by_workload_then_pause(const void *one, const void *other)
{
	const struct process *first = *(struct process *const *)one;
	const struct process *second = *(struct process *const *)other;

	return compare_workloads(first, second) ?:
						  by_longest_pause(first, second);
}

static int by_leads_pause(const void *one, const void *other)
{
	return by_longest_pause((*(struct pool *const *)one)->lead,
				(*(struct pool *const *)other)->lead);
}

static void add_member(struct process *sum, const struct process *member)
{
	int64_t observed_ns = sum->run.observed_ns;

	add_if_known(&observed_ns, member->run.observed_ns);
	sum->run.observed_ns = 0;
	period_merge(&sum->run, &member->run);
	sum->run.observed_ns = observed_ns;
	pause_details_merge(&sum->details, &member->details);
	/* Estimates make the whole sum one. */
	if (process_is_sampled(member))
		sum->method = member->method;
	if (!same_string(sum->host, member->host))
		sum->host = NULL;
	if (!same_string(sum->version, member->version))
		string_replace(&sum->version, NULL);
}

/* The gap is a level, so adding the members up has kept only one of theirs. */
static void add_up_audits(const struct pool *pool)
{
	struct counter gap = { &counter_audit_gap, 0 };

	VECTOR_FOREACH(member, &pool->members)
		if (audit_differs(*member))
			add_if_known(&gap.value, audit_result_of(*member).gap);
	if (gap.value)
		counters_add(&pool->sum->run.sampled, &gap, 1);
}

static struct process *sum_described_as(const struct process *lead)
{
	struct process *sum = process_new();

	sum->pid = sum->started = UNKNOWN;
	sum->host = lead->host;
	sum->runtime = lead->runtime;
	sum->method = lead->method;
	sum->longest_ns = lead->longest_ns;
	sum->has_written_times = lead->has_written_times;
	string_replace(&sum->version, lead->version);
	string_replace(&sum->command, lead->command);
	attributes_copy(&sum->attributes, &lead->attributes);
	return sum;
}

static void free_sum(struct pool *pool)
{
	if (pool->sum == pool->lead)
		return;
	pool->sum->heap = (struct heap_history){ 0 };
	process_free(pool->sum);
}

/* One worker that leaks is enough to call the workload's heap rising. */
static const struct process *most_rising(const struct pool *pool)
{
	VECTOR_FOREACH(member, &pool->members)
		if (heap_trend_of(&(*member)->heap).verdict == TREND_RISING)
			return *member;
	return pool->lead;
}

/* The lead comes last, since the last level wins. */
static void add_up(struct pool *pool, const struct process *others)
{
	free_sum(pool);
	pool->sum = sum_described_as(pool->lead);
	pool->sum->heap = most_rising(pool)->heap; /* Borrowed. */
	if (others)
		add_member(pool->sum, others);
	for (size_t i = pool->members.count; i-- > 0;) {
		pool->members.items[i]->pool = pool;
		add_member(pool->sum, pool->members.items[i]);
	}
	add_up_audits(pool);
}

static struct pool *pool_of(struct process *const *sorted, size_t count)
{
	struct pool *pool = xcalloc(1, sizeof(*pool));

	pool->sum = pool->lead = sorted[0];
	for (size_t i = 0; i < count; i++)
		if (!process_is_idle(sorted[i]) || process_is_idle(pool->lead))
			VECTOR_PUSH(&pool->members, sorted[i]);
	pool->count = pool->members.count;
	if (pool->count > 1)
		add_up(pool, NULL);
	return pool;
}

pool_list pools_make(struct process *const *processes, size_t count)
{
	process_vector sorted = { 0 };
	pool_list pools = { 0 };
	size_t first = 0;

	for (size_t i = 0; i < count; i++)
		VECTOR_PUSH(&sorted, processes[i]);
	VECTOR_SORT(&sorted, by_workload_then_pause);
	for (size_t end = 1; end <= sorted.count; end++) {
		if (end < sorted.count &&
		    !compare_workloads(sorted.items[first], sorted.items[end]))
			continue;
		VECTOR_PUSH(&pools, pool_of(sorted.items + first, end - first));
		first = end;
	}
	VECTOR_SORT(&pools, by_leads_pause);
	VECTOR_FREE(&sorted);
	return pools;
}

void pools_free(pool_list *pools)
{
	VECTOR_FOREACH(each, pools) {
		struct pool *pool = *each;

		VECTOR_FOREACH(member, &pool->members)
			(*member)->pool = NULL;
		free_sum(pool);
		VECTOR_FREE(&pool->members);
		free(pool);
	}
	VECTOR_FREE(pools);
}

static struct forgotten *forgotten_like(const forgotten_list *list,
					const struct process *process)
{
	VECTOR_FOREACH(forgotten, list)
		if (!compare_workloads(forgotten->sum, process))
			return forgotten;
	return NULL;
}

/* Scripts with ever new names must not crowd out a service's workers. */
static struct forgotten *room_for_forgotten(forgotten_list *list)
{
	struct forgotten *fewest = list->items;

	if (list->count < MAX_FORGOTTEN_WORKLOADS) {
		VECTOR_PUSH(list, (struct forgotten){ 0 });
		return &list->items[list->count - 1];
	}
	VECTOR_FOREACH(forgotten, list)
		if (forgotten->count < fewest->count)
			fewest = forgotten;
	process_free(fewest->sum);
	return fewest;
}

void forgotten_add(forgotten_list *list, const struct process *process)
{
	struct forgotten *forgotten = forgotten_like(list, process);

	if (process_is_idle(process))
		return;
	if (!forgotten) {
		forgotten = room_for_forgotten(list);
		*forgotten = (struct forgotten){ sum_described_as(process), 0 };
	}
	add_member(forgotten->sum, process);
	forgotten->count++;
}

void forgotten_free(forgotten_list *list)
{
	VECTOR_FOREACH(forgotten, list)
		process_free(forgotten->sum);
	VECTOR_FREE(list);
}

void pool_add_forgotten(struct pool *pool, const forgotten_list *list)
{
	const struct forgotten *forgotten = forgotten_like(list, pool->lead);

	if (!forgotten)
		return;
	pool->count += forgotten->count;
	add_up(pool, forgotten->sum);
}

bool pool_is_idle(const struct pool *pool)
{
	return process_is_idle(pool->lead);
}

int64_t pool_span_ns(const struct pool *pool)
{
	int64_t span_ns = 0;

	VECTOR_FOREACH(member, &pool->members)
		span_ns = MAX(span_ns, (*member)->run.observed_ns);
	return span_ns;
}
