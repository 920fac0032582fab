#include "model/counters.h"

#include <string.h>

#include "base/text.h"

/* libc's strstr takes longer to start than this does to finish. */
static bool is_level(const char *name)
{
	for (; *name; name++)
		if (name[0] == '_' && name[1] == 'n' &&
		    !strncmp(name, "_now", strlen("_now")))
			return true;
	return false;
}

static void add_one(counter_list *total, const struct counter *counter)
{
	VECTOR_FOREACH(known, total) {
		if (!same_string(known->name, counter->name))
			continue;
		if (is_level(counter->name))
			known->value = counter->value;
		else /* A target can make its numbers anything: let them
		      * wrap. */
			__builtin_add_overflow(known->value, counter->value,
					       &known->value);
		return;
	}
	VECTOR_PUSH(total, *counter);
}

void counters_add(counter_list *total, const struct counter *counters,
		  size_t count)
{
	for (size_t i = 0; i < count; i++)
		add_one(total, &counters[i]);
}

int64_t counter_value(const counter_list *counters, const char *name)
{
	VECTOR_FOREACH(counter, counters)
		if (same_string(counter->name, name))
			return counter->value;
	return -1;
}
