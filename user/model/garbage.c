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

static void add_type(garbage_list *list, const char *name, int64_t sampled,
		     int64_t objects_est)
{
	struct garbage_type *type = entry_for(list, name), changed = *type;

	add_if_known(&changed.sampled, sampled);
	add_if_known(&changed.objects_est, objects_est);
	for (; type > list->items && type[-1].objects_est < changed.objects_est;
	     type--)
		type[0] = type[-1];
	*type = changed;
}

void garbage_note(garbage_list *list, const struct gc_event *sample)
{
	if (sample->type)
		add_type(list, sample->type,
			 counter_find(sample->counters, sample->counter_count,
				      &counter_garbage_sampled),
			 counter_find(sample->counters, sample->counter_count,
				      &counter_garbage_est));
}

void garbage_merge(garbage_list *into, const garbage_list *from)
{
	VECTOR_FOREACH(type, from)
		add_type(into, type->name, type->sampled, type->objects_est);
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
