#include "model/garbage.h"

#include "base/text.h"
#include "model/stats.h"

static struct garbage_type *entry_for(garbage_list *list, const char *name)
{
	VECTOR_FOREACH(type, list)
		if (!strcmp(type->name, name))
			return type;
	if (list->count == MAX_GARBAGE_TYPES)
		free(list->items[--list->count].name);
	VECTOR_PUSH(list, ((struct garbage_type){ xstrdup(name), 0, 0 }));
	return &list->items[list->count - 1];
}

void garbage_note(garbage_list *list, const struct gc_event *sample)
{
	struct garbage_type *type, changed;

	if (!sample->type)
		return;
	type = entry_for(list, sample->type);
	changed = *type;
	add_if_known(&changed.sampled,
		     counter_find(sample->counters, sample->counter_count,
				  &counter_garbage_sampled));
	add_if_known(&changed.objects_est,
		     counter_find(sample->counters, sample->counter_count,
				  &counter_garbage_est));
	for (; type > list->items && type[-1].objects_est < changed.objects_est;
	     type--)
		type[0] = type[-1];
	*type = changed;
}

int64_t garbage_objects(const garbage_list *list, const char *name)
{
	VECTOR_FOREACH(type, list)
		if (!strcmp(type->name, name))
			return type->objects_est;
	return 0;
}

void garbage_list_free(garbage_list *list)
{
	VECTOR_FOREACH(type, list)
		free(type->name);
	VECTOR_FREE(list);
}
