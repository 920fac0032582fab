#include "runtimes/measure.h"

#include <string.h>

void sample_add(counter_list *sample, const struct counter_def *def,
		int64_t value)
{
	if (value >= 0)
		counters_add(sample, &(struct counter){ def, value }, 1);
}

const char *environment_value(const struct measure_query *query,
			      const char *name)
{
	size_t length = strlen(name);

	for (const char *entry = query->environment; entry && *entry;
	     entry += strlen(entry) + 1)
		if (!strncmp(entry, name, length) && entry[length] == '=')
			return entry + length + 1;
	return NULL;
}
