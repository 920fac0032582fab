#include "base/index.h"

#include <search.h>
#include <stdint.h>
#include <stdlib.h>

void *index_find(const struct index *index, const void *key)
{
	void **node = tfind(key, &index->root, index->compare);

	return node ? *node : NULL;
}

void index_add(struct index *index, void *entry)
{
	if (!tsearch(entry, &index->root, index->compare))
		abort();
	index->count++;
}

void index_remove(struct index *index, const void *entry)
{
	if (tdelete(entry, &index->root, index->compare))
		index->count--;
}

int index_compare_addresses(const void *key, const void *other)
{
	uintptr_t first = *(const uintptr_t *)key;
	uintptr_t second = *(const uintptr_t *)other;

	return (first > second) - (first < second);
}
