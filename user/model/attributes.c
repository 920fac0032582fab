#include "model/attributes.h"

#include "base/memory.h"
#include "base/text.h"
#include "model/workload.h"

/* Fewer digits could be a name that happens to be hexadecimal. */
#define SHORTEST_ID_GIVEN 4

const struct attribute_def attribute_defs[ATTRIBUTE_COUNT] = {
	[ATTRIBUTE_CONTAINER] = { "container", .is_saved = true },
	[ATTRIBUTE_UNIT] = { "unit", .is_saved = false },
	[ATTRIBUTE_WORKLOAD] = { "workload", .is_saved = true },
	[ATTRIBUTE_CONTAINER_NAME] = { "container_name", .is_saved = true },
	[ATTRIBUTE_POD] = { "pod", .is_saved = true },
	[ATTRIBUTE_NAMESPACE] = { "namespace", .is_saved = true },
	[ATTRIBUTE_IMAGE] = { "image", .is_saved = true },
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

bool attributes_copy(struct attributes *into, const struct attributes *from)
{
	bool changed = false;

	for (int i = 0; i < ATTRIBUTE_COUNT; i++)
		changed |= attribute_set(into, i, from->values[i]);
	return changed;
}

bool attributes_have_container(const struct attributes *attributes,
			       const char *wanted)
{
	const char *id = attributes->values[ATTRIBUTE_CONTAINER];
	const char *pod = attributes->values[ATTRIBUTE_POD];
	size_t length = strlen(wanted);

	if (same_string(attributes->values[ATTRIBUTE_CONTAINER_NAME], wanted) ||
	    same_string(pod, wanted) ||
	    (pod && pod_owner_length(pod) == length &&
	     !strncmp(pod, wanted, length)))
		return true;
	return id && length >= SHORTEST_ID_GIVEN &&
	       !strncmp(id, wanted, strnlen(id, length));
}

void attributes_free(struct attributes *attributes)
{
	for (int i = 0; i < ATTRIBUTE_COUNT; i++)
		attribute_set(attributes, i, NULL);
}
