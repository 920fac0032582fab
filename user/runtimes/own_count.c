#include "runtimes/own_count.h"

#include <sys/param.h>

bool count_read_pointer(const struct count_query *query, uint64_t address,
			uint64_t *pointer)
{
	return query->memory->read(query->memory, address, pointer,
				   sizeof(*pointer));
}

uint64_t own_totals_add(struct own_totals *totals, struct count_word word,
			uint64_t value)
{
	size_t generation = word.generation % MAX_GENERATIONS;
	uint64_t rise;

	if (word.kind == WORD_IS_TIME) {
		totals->paused_ns[generation] += value;
		totals->has_time = true;
		return 0;
	}
	if (word.kind == WORD_IS_PART) {
		value = MIN(value, totals->last_value);
		totals->collections[totals->last_generation] -= value;
		totals->collections[generation] += value;
		return 0;
	}
	if (word.kind == WORD_ADDS)
		totals->last_value = 0;
	rise = value - MIN(value, totals->last_value);
	totals->collections[generation] += rise;
	totals->last_value += rise;
	totals->last_generation = generation;
	return rise;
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

bool own_count_add_word(struct own_count *count,
			const struct count_query *query, struct count_word word)
{
	uint64_t value = 0;

	if (word.kind >= WORD_IS_PART && !query->is_sampled)
		return true;
	if (!query->memory->read(query->memory, word.address, &value,
				 word.is_wide ? 8 : 4))
		return false;
	note_word(count, word);
	count->collections += own_totals_add(&count->totals, word, value);
	return true;
}

bool own_count_add(struct own_count *count, const struct count_query *query,
		   uint64_t address, size_t width, int generation)
{
	return own_count_add_word(count, query,
				  (struct count_word){ address, width == 8,
						       WORD_ADDS, generation });
}
