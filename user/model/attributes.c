#include "model/attributes.h"

#include "base/memory.h"

const struct attribute_def attribute_defs[ATTRIBUTE_COUNT] = {
	[ATTRIBUTE_CONTAINER] = { "container", .is_saved = true },
	[ATTRIBUTE_UNIT] = { "unit", .is_saved = false },
};

bool attribute_set(struct attributes *attributes, enum attribute attribute,
		   const char *value)
{
	return string_replace(&attributes->values[attribute],
			      value && *value ? value : NULL);
}

const char *attributes_owner(const struct attributes *attributes)
{
	const char *container = attributes->values[ATTRIBUTE_CONTAINER];

	return container ? container : attributes->values[ATTRIBUTE_UNIT];
}

void attributes_free(struct attributes *attributes)
{
	for (int i = 0; i < ATTRIBUTE_COUNT; i++)
		attribute_set(attributes, i, NULL);
}
