#include "model/breakdown.h"

#include <string.h>
#include <sys/param.h>

#include "base/text.h"

static struct breakdown_row *room_for_share(breakdown *shares)
{
	struct breakdown_row *least = shares->items;

	if (shares->count < MAX_BREAKDOWN_ROWS) {
		VECTOR_PUSH(shares, (struct breakdown_row){ 0 });
		return &shares->items[shares->count - 1];
	}
	VECTOR_FOREACH(share, shares)
		if (share->total_ns < least->total_ns)
			least = share;
	free(least->name);
	return least;
}

static struct breakdown_row *share_of(breakdown *shares, const char *generation,
				      const char *name)
{
	struct breakdown_row *added;

	VECTOR_FOREACH(share, shares)
		if (same_string(share->generation, generation) &&
		    !strcmp(share->name, name))
			return share;
	added = room_for_share(shares);
	*added = (struct breakdown_row){ .generation = generation,
					 .name = xstrdup(name) };
	return added;
}

static void add_objects(struct breakdown_row *share,
			const struct gc_event *pause)
{
	int64_t examined = pause->examined;

	if (examined < 0)
		examined = counter_find(pause->counters, pause->counter_count,
					&counter_examined_est);
	if (examined < 0 || pause->collected < 0)
		return;
	share->examined += (double)examined;
	share->collected += (double)pause->collected;
}

static void add_pause(struct breakdown_row *share, const struct gc_event *pause)
{
	share->collections += pause->collections;
	share->pauses += pause->pauses;
	share->total_ns += pause->total_ns;
	share->max_ns = MAX(share->max_ns, pause->max_ns);
	add_objects(share, pause);
}

void breakdown_add(breakdown *shares, const char *generation, const char *name,
		   const struct gc_event *pause)
{
	if (name)
		add_pause(share_of(shares, generation, name), pause);
}

static int compare_times(const void *one, const void *other)
{
	const struct breakdown_row *first = one, *second = other;

	if (first->total_ns == second->total_ns)
		return strcmp(first->name, second->name);
	return first->total_ns < second->total_ns ? 1 : -1;
}

breakdown breakdown_ranked(const breakdown *shares)
{
	breakdown ranked = { 0 };

	VECTOR_FOREACH(share, shares)
		VECTOR_PUSH(&ranked, *share);
	VECTOR_SORT(&ranked, compare_times);
	return ranked;
}

void breakdown_free(breakdown *shares)
{
	VECTOR_FOREACH(share, shares)
		free(share->name);
	VECTOR_FREE(shares);
}
