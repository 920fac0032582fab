#include "input/names.h"

#include <string.h>

#include "base/memory.h"
#include "base/text.h"

#define SLOTS (4 * (size_t)MAX_NAMES)

struct names_pool {
	char *slots[SLOTS];
	size_t count;
	VECTOR(char *) texts;
};

struct names_pool *names_pool_new(void)
{
	return xcalloc(1, sizeof(struct names_pool));
}

void names_pool_free(struct names_pool *pool)
{
	if (!pool)
		return;
	for (size_t i = 0; i < SLOTS; i++)
		free(pool->slots[i]);
	VECTOR_FOREACH(text, &pool->texts)
		free(*text);
	VECTOR_FREE(&pool->texts);
	free(pool);
}

static bool is_plain(const char *name)
{
	size_t length = 0;

	while (name[length] >= ' ' && name[length] <= '~')
		length++;
	return !name[length] && length <= LONGEST_NAME;
}

const char *names_keep(struct names_pool *pool, const char *name)
{
	size_t slot = string_hash(name) % SLOTS;

	for (; pool->slots[slot]; slot = (slot + 1) % SLOTS)
		if (!strcmp(pool->slots[slot], name))
			return pool->slots[slot];
	if (pool->count == MAX_NAMES || !is_plain(name))
		return NULL;
	pool->count++;
	return pool->slots[slot] = xstrdup(name);
}

const char *names_keep_text(struct names_pool *pool, const char *text)
{
	char *copy;

	if (!text)
		return NULL;
	if (pool->texts.count &&
	    !strcmp(pool->texts.items[pool->texts.count - 1], text))
		return pool->texts.items[pool->texts.count - 1];
	copy = xstrdup(text);
	VECTOR_PUSH(&pool->texts, copy);
	return copy;
}
