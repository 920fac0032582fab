#include "model/pool.h"

#include <ctype.h>
#include <string.h>
#include <sys/param.h>

#include "base/text.h"

static int compare_ignoring_digits(const char *one, const char *other)
{
	for (;; one++, other++) {
		while (isdigit((unsigned char)*one))
			one++;
		while (isdigit((unsigned char)*other))
			other++;
		if (*one != *other || !*one)
			return (unsigned char)*one - (unsigned char)*other;
	}
}

static int compare_words(const char *one, const char *other)
{
	return strcmp(one ? one : "", other ? other : "");
}

static int compare_services(const struct process *one,
			    const struct process *other)
{
	int order = compare_words(one->host, other->host);

	if (!order)
		order = compare_words(one->runtime, other->runtime);
	if (!order)
		order = compare_words(one->version, other->version);
	return order ? order :
		       compare_ignoring_digits(one->command, other->command);
}

static int by_service_then_time(const void *one, const void *other)
{
	const struct process *first = *(struct process *const *)one;
	const struct process *second = *(struct process *const *)other;
	int order = compare_services(first, second);

	if (order)
		return order;
	if (first->first_time != second->first_time)
		return first->first_time < second->first_time ? -1 : 1;
	return (first->pid > second->pid) - (first->pid < second->pid);
}

/* How many of the sorted processes, from the first on, form one pool. A run
 * from before a fix and one from after it do not overlap, so stay apart. */
static size_t count_fellows(struct process *const *sorted, size_t count)
{
	int64_t until = sorted[0]->last_time;
	size_t fellows = 1;

	for (; fellows < count; fellows++) {
		const struct process *next = sorted[fellows];

		if (compare_services(sorted[0], next) ||
		    next->first_time > until)
			break;
		until = MAX(until, next->last_time);
	}
	return fellows;
}

static void add_member(struct process *sum, const struct process *member)
{
	int64_t observed_ns = sum->run.observed_ns;

	add_if_known(&observed_ns, member->run.observed_ns);
	sum->run.observed_ns = 0;
	period_merge(&sum->run, &member->run);
	sum->run.observed_ns = observed_ns;
	breakdown_merge(&sum->details.causes, &member->details.causes);
	breakdown_merge(&sum->details.phases, &member->details.phases);
	breakdown_merge(&sum->details.places, &member->details.places);
	breakdown_merge(&sum->details.origins, &member->details.origins);
}

static struct process *sum_described_as(const struct process *lead)
{
	struct process *sum = process_new();

	sum->pid = UNKNOWN;
	sum->host = lead->host;
	sum->runtime = lead->runtime;
	sum->method = lead->method;
	sum->longest_ns = lead->longest_ns;
	string_replace(&sum->version, lead->version);
	string_replace(&sum->command, lead->command);
	return sum;
}

static struct pool *pool_of(struct process *const *members, size_t count)
{
	struct pool *pool = xcalloc(1, sizeof(*pool));

	pool->members = count;
	pool->lead = members[0];
	for (size_t i = 0; i < count; i++) {
		members[i]->pool = pool;
		if (members[i]->longest_ns > pool->lead->longest_ns)
			pool->lead = members[i];
	}
	pool->sum = sum_described_as(pool->lead);
	for (size_t i = 0; i < count; i++)
		if (members[i] != pool->lead)
			add_member(pool->sum, members[i]);
	/* Last, since the last level wins. */
	add_member(pool->sum, pool->lead);
	return pool;
}

pool_list pools_make(struct process *const *processes, size_t count)
{
	VECTOR(struct process *) sorted = { 0 };
	pool_list pools = { 0 };
	size_t fellows;

	for (size_t i = 0; i < count; i++)
		if (processes[i]->command && processes[i]->pid != UNKNOWN &&
		    processes[i]->longest_ns != UNKNOWN)
			VECTOR_PUSH(&sorted, processes[i]);
	VECTOR_SORT(&sorted, by_service_then_time);
	for (size_t i = 0; i < sorted.count; i += fellows) {
		fellows = count_fellows(sorted.items + i, sorted.count - i);
		if (fellows > 1)
			VECTOR_PUSH(&pools, pool_of(sorted.items + i, fellows));
	}
	VECTOR_FREE(&sorted);
	return pools;
}

void pools_free(pool_list *pools)
{
	VECTOR_FOREACH(pool, pools) {
		process_free((*pool)->sum);
		free(*pool);
	}
	VECTOR_FREE(pools);
}
