#include "model/breakdown.h"

#include <string.h>
#include <sys/param.h>

static bool same_name(const char *one, const char *other)
{
	return one == other || (one && other && !strcmp(one, other));
}

static struct share *share_of(breakdown *shares, const char *generation,
			      const char *name)
{
	VECTOR_FOREACH(share, shares)
		if (same_name(share->name, name) &&
		    same_name(share->generation, generation))
			return share;
	VECTOR_PUSH(shares,
		    ((struct share){ .generation = generation, .name = name }));
	return &shares->items[shares->count - 1];
}

void breakdown_add(breakdown *shares, const char *name,
		   const struct gc_event *pause)
{
	struct share *share;

	if (!name)
		return;
	share = share_of(shares, pause->generation, name);
	share->collections += pause->collections;
	share->pauses += pause->pauses;
	share->total_ns += pause->total_ns;
	share->max_ns = MAX(share->max_ns, pause->max_ns);
}
