#include "input/names.h"

#include <search.h>
#include <string.h>

#include "base/index.h"
#include "base/memory.h"
#include "base/text.h"
#include "runtimes/runtime.h"

/* A counter from a later release. */
struct inferred_counter {
	struct counter_def def;
	char label[LONGEST_NAME + 1];
};

struct names_pool {
	struct index names; /* Its entries are the strings themselves. */
	VECTOR(char *) texts;
	VECTOR(struct inferred_counter *) inferred;
};

static int compare_names(const void *one, const void *other)
{
	return strcmp(one, other);
}

struct names_pool *names_pool_new(void)
{
	struct names_pool *pool = xcalloc(1, sizeof(*pool));

	pool->names.compare = compare_names;
	return pool;
}

void names_pool_free(struct names_pool *pool)
{
	if (!pool)
		return;
	tdestroy(pool->names.root, free);
	VECTOR_FOREACH(text, &pool->texts)
		free(*text);
	VECTOR_FREE(&pool->texts);
	VECTOR_FOREACH(counter, &pool->inferred)
		free(*counter);
	VECTOR_FREE(&pool->inferred);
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
	char *kept = index_find(&pool->names, name);

	if (kept || pool->names.count == MAX_NAMES || !is_plain(name))
		return kept;
	kept = xstrdup(name);
	index_add(&pool->names, kept);
	return kept;
}

static bool has_suffix(const char *name, const char *suffix)
{
	const char *last = strrchr(name, '_');

	return last && last > name && !strcmp(last, suffix);
}

/* Every release names its counters by the rules in docs/formats.md. */
static struct inferred_counter *infer_counter(const char *name)
{
	struct inferred_counter *counter = xcalloc(1, sizeof(*counter));
	const char *unit = strstr(name, "_ns_est") ? "_ns_est" : "_ns";
	size_t stem = strlen(name) - strlen(unit);
	bool is_time =
		strlen(name) > strlen(unit) && !strcmp(name + stem, unit);

	memcpy(counter->label, name, is_time ? stem : strlen(name));
	counter->def = (struct counter_def){
		.name = name,
		.label = counter->label,
		.kind = strstr(name, "_now") ? COUNTER_LEVEL : COUNTER_SUM,
		.unit = is_time		       ? UNIT_NS :
			strstr(name, "_bytes") ? UNIT_BYTES :
						 UNIT_COUNT,
		.is_estimate = has_suffix(name, "_est"),
	};
	return counter;
}

const struct counter_def *names_counter(struct names_pool *pool,
					const char *runtime, const char *name)
{
	const struct counter_def *known = runtime_counter(runtime, name);

	if (known || !(name = names_keep(pool, name)))
		return known;
	VECTOR_FOREACH(counter, &pool->inferred)
		if ((*counter)->def.name == name)
			return &(*counter)->def;
	VECTOR_PUSH(&pool->inferred, infer_counter(name));
	return &pool->inferred.items[pool->inferred.count - 1]->def;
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
