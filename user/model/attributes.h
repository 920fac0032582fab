/* Attributes: texts that say what a process is and where it runs, such as its
 * workload and its container. The source of events fills them in, and the
 * outputs loop over their definitions. */
#pragma once

#include <stdbool.h>

enum attribute {
	ATTRIBUTE_CONTAINER, /* Its short id. */
	ATTRIBUTE_UNIT,	     /* The systemd service. */
	ATTRIBUTE_WORKLOAD,  /* See workload.h. */
	ATTRIBUTE_CONTAINER_NAME,
	ATTRIBUTE_POD,
	ATTRIBUTE_NAMESPACE,
	ATTRIBUTE_IMAGE,
	ATTRIBUTE_COUNT
};

struct attribute_def {
	const char *name; /* Its column in CSV, and its field in JSON. */
	bool is_saved;	  /* Saved files have it, and so reports do. */
};

extern const struct attribute_def attribute_defs[ATTRIBUTE_COUNT];

/* A value is NULL if it is not known. All zeroes is empty. */
struct attributes {
	char *values[ATTRIBUTE_COUNT];
};

/* Stores a copy of the value, or forgets the attribute if the value is NULL or
 * empty. Returns true if that changed it. */
bool attribute_set(struct attributes *attributes, enum attribute attribute,
		   const char *value);
/* Sets every attribute. Returns true if any of them changed. */
bool attributes_copy(struct attributes *into, const struct attributes *from);
/* Returns what the process runs in: its container, else its unit, else NULL. */
const char *attributes_owner(const struct attributes *attributes);
/* Whether that is its container's name, its pod or its container's id. */
bool attributes_have_container(const struct attributes *attributes,
			       const char *wanted);
void attributes_free(struct attributes *attributes);
