/* Attributes: texts that say where a process runs, such as its container. The
 * source of events fills them in, and the outputs loop over their definitions.
 */
#pragma once

#include <stdbool.h>

/* The most specific comes first. */
enum attribute {
	ATTRIBUTE_CONTAINER,
	ATTRIBUTE_UNIT, /* The systemd service. */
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
/* Returns what the process runs in: its container, else its unit, else NULL. */
const char *attributes_owner(const struct attributes *attributes);
void attributes_free(struct attributes *attributes);
