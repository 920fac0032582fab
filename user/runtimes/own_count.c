#include "runtimes/own_count.h"

bool count_read_pointer(const struct count_query *query, uint64_t address,
			uint64_t *pointer)
{
	return query->memory->read(query->memory, address, pointer,
				   sizeof(*pointer));
}

/* A list that has overflowed is one longer than it can be. BPF ignores it. */
static void note_word(struct own_count *count, struct count_word word)
{
	struct count_words *words = &count->words;

	if (!count->source)
		count->source = word.address;
	if (words->count < MAX_COUNT_WORDS)
		words->items[words->count] = word;
	if (words->count <= MAX_COUNT_WORDS)
		words->count++;
}

static bool add_word(struct own_count *count, const struct count_query *query,
		     struct count_word word)
{
	uint64_t value = 0;

	if (!query->memory->read(query->memory, word.address, &value,
				 word.is_wide ? 8 : 4))
		return false;
	note_word(count, word);
	if (!word.is_alternative)
		count->last_value = 0;
	if (value > count->last_value) {
		count->collections += value - count->last_value;
		count->last_value = value;
	}
	return true;
}

bool own_count_add(struct own_count *count, const struct count_query *query,
		   uint64_t address, size_t width)
{
	return add_word(count, query,
			(struct count_word){ address, width == 8, false });
}

bool own_count_add_alternative(struct own_count *count,
			       const struct count_query *query,
			       uint64_t address, size_t width)
{
	return add_word(count, query,
			(struct count_word){ address, width == 8, true });
}
