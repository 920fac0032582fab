#include "model/breakdown.h"

#include <string.h>
#include <sys/param.h>

#include "base/text.h"
#include "model/stats.h"

static int64_t standing_of(const struct breakdown_row *row)
{
	int64_t standing = row->total_ns;

	add_if_known(&standing, row->credit_ns);
	return standing;
}

static struct breakdown_row *room_for_row(breakdown *rows)
{
	struct breakdown_row *least = rows->items;

	if (rows->count < MAX_BREAKDOWN_ROWS) {
		VECTOR_PUSH(rows, (struct breakdown_row){ 0 });
		return &rows->items[rows->count - 1];
	}
	VECTOR_FOREACH(row, rows)
		if (standing_of(row) < standing_of(least))
			least = row;
	string_replace(&least->name, NULL);
	return least;
}

static struct breakdown_row *row_of(breakdown *rows, const char *generation,
				    const char *name)
{
	struct breakdown_row *added;

	VECTOR_FOREACH(row, rows)
		if (same_string(row->generation, generation) &&
		    !strcmp(row->name, name))
			return row;
	added = room_for_row(rows);
	*added = (struct breakdown_row){ .generation = generation,
					 .name = xstrdup(name),
					 .credit_ns = standing_of(added) };
	return added;
}

static void add_objects(struct breakdown_row *row, const struct gc_event *pause)
{
	int64_t examined = pause->examined;

	if (examined < 0)
		examined = counter_find(pause->counters, pause->counter_count,
					&counter_examined_est);
	if (examined < 0 || pause->collected < 0)
		return;
	row->examined += (double)examined;
	row->collected += (double)pause->collected;
	row->most_collected =
		MAX(row->most_collected,
		    (double)pause->collected / (double)MAX(examined, 1));
}

static void add_pause(struct breakdown_row *row, const struct gc_event *pause)
{
	row->collections += MAX(pause->collections, 0);
	row->pauses += pause->pauses;
	row->total_ns += pause->total_ns;
	row->max_ns = MAX(row->max_ns, pause->max_ns);
	add_objects(row, pause);
}

void breakdown_add(breakdown *rows, const char *generation, const char *name,
		   const struct gc_event *pause)
{
	if (name)
		add_pause(row_of(rows, generation, name), pause);
}

void breakdown_merge(breakdown *into, const breakdown *from)
{
	VECTOR_FOREACH(added, from) {
		struct breakdown_row *row =
			row_of(into, added->generation, added->name);

		row->collections += added->collections;
		row->pauses += added->pauses;
		row->total_ns += added->total_ns;
		row->max_ns = MAX(row->max_ns, added->max_ns);
		add_if_known(&row->credit_ns, added->credit_ns);
		row->examined += added->examined;
		row->collected += added->collected;
		row->most_collected =
			MAX(row->most_collected, added->most_collected);
	}
}

static int compare_times(const void *one, const void *other)
{
	const struct breakdown_row *first = one, *second = other;

	if (first->total_ns == second->total_ns)
		return strcmp(first->name, second->name);
	return first->total_ns < second->total_ns ? 1 : -1;
}

breakdown breakdown_ranked(const breakdown *rows)
{
	breakdown ranked = { 0 };

	VECTOR_FOREACH(row, rows)
		VECTOR_PUSH(&ranked, *row);
	VECTOR_SORT(&ranked, compare_times);
	return ranked;
}

void breakdown_free(breakdown *rows)
{
	VECTOR_FOREACH(row, rows)
		free(row->name);
	VECTOR_FREE(rows);
}
