/* Finds entries by a key that is their first member. A search tree, so that
 * nobody who chooses the keys (PIDs, inodes) can make it slow. */
#pragma once

#include <stddef.h>

struct index {
	void *root;
	size_t count;
	int (*compare)(const void *key, const void *other);
};

void *index_find(const struct index *index, const void *key);
/* No entry with the same key may be present. */
void index_add(struct index *index, void *entry);
void index_remove(struct index *index, const void *entry);

/* For entries whose key is a pointer. */
int index_compare_addresses(const void *key, const void *other);
