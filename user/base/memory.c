#include "base/memory.h"

#include <stdio.h>
#include <string.h>

static void *checked(void *memory)
{
	if (memory)
		return memory;
	fputs("gctrace: out of memory\n", stderr);
	quick_exit(1);
}

void *xcalloc(size_t count, size_t size)
{
	return checked(calloc(count ? count : 1, size));
}

void *xrealloc(void *memory, size_t size)
{
	return checked(realloc(memory, size));
}

char *xstrdup(const char *text)
{
	return checked(strdup(text));
}

bool string_replace(char **slot, const char *text)
{
	if (*slot == text || (*slot && text && !strcmp(*slot, text)))
		return false;
	free(*slot);
	*slot = text ? xstrdup(text) : NULL;
	return true;
}

void *vector_with_room(void *items, size_t count, size_t *capacity,
		       size_t item_size)
{
	if (items && count < *capacity)
		return items;
	*capacity = count + count / 2 + 2;
	return checked(reallocarray(items, *capacity, item_size));
}
