#include "trace/instances/long_pauses.h"

#include <string.h>
#include <sys/param.h>

/* In progress at once. The time of any further one is in the estimates. */
#define MAX_LONG_PAUSES 64

static struct pause_record **find(const long_pause_list *list, uint64_t mark)
{
	VECTOR_FOREACH(pause, list)
		if ((*pause)->sighted.mark == mark)
			return pause;
	return NULL;
}

static int64_t end_of(const struct pause_record *record)
{
	return (int64_t)record->start + record->pause_ns;
}

void long_pauses_add(long_pause_list *list, const struct pause_record *record)
{
	struct pause_record **known = find(list, record->sighted.mark), *pause;
	int64_t end;

	if (!known) {
		if (list->count == MAX_LONG_PAUSES)
			return;
		pause = xcalloc(1, MAX(record->header.length, sizeof(*pause)));
		memcpy(pause, record, record->header.length);
		VECTOR_PUSH(list, pause);
		return;
	}
	pause = *known;
	end = MAX(end_of(pause), end_of(record));
	pause->start = MIN(pause->start, record->start);
	pause->pause_ns = end - (int64_t)pause->start;
	pause->generation = record->generation;
}

struct pause_record *long_pauses_take(long_pause_list *list, uint64_t mark)
{
	struct pause_record **known = find(list, mark), *pause;

	if (!known)
		return NULL;
	pause = *known;
	*known = list->items[--list->count];
	return pause;
}

void long_pause_complete(struct pause_record *pause, enum record_kind kind,
			 int64_t tick_ns)
{
	pause->header.kind = kind;
	pause->start -= (uint64_t)tick_ns / 2;
	pause->pause_ns += tick_ns;
	pause->cpu_ns = pause->collection = pause->examined = NOT_KNOWN;
	pause->collected = pause->uncollectable = pause->heap_bytes = NOT_KNOWN;
}
