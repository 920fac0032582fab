/* damaged_census PID ROUNDS: takes censuses of a real process through a reader
 * that damages what it reads, differently in each round. It prints how many
 * rounds gave a result. A crash or a hang is the failure. */
#include <stdio.h>

#include "output/text/census_text.h"
#include "trace/census_target.h"

static struct {
	uint64_t round;
	bool (*read_intact)(struct address_space *space, uint64_t address,
			    void *into, size_t size);
} damage;

static uint64_t mix(uint64_t number)
{
	number = (number ^ number >> 31) * 0x9e3779b97f4a7c15;
	number = (number ^ number >> 29) * 0xd6e8feb86659fd93;
	return number ^ number >> 32;
}

/* Wrong pointers that still lead somewhere make cycles, and objects of the
 * wrong type. Those go deeper than noise does. */
static uint64_t damaged_word(const uint64_t *words, size_t count, size_t at,
			     uint64_t address, uint64_t chance)
{
	switch (chance % 8) {
	case 0:
		return mix(chance);
	case 1:
		return 0;
	case 2:
		return UINT64_MAX >> (chance >> 8) % 64;
	case 3:
		return words[at] ^ UINT64_C(1) << (chance >> 8) % 64;
	case 4:
		return address - (chance >> 8) % 8 * sizeof(*words);
	default:
		return words[(chance >> 8) % count];
	}
}

static bool read_damaged(struct address_space *space, uint64_t address,
			 void *into, size_t size)
{
	/* From one word in 16 to one in 32,768. */
	uint64_t rarity = UINT64_C(16) << damage.round % 12, *words = into;
	size_t count = size / sizeof(*words);

	if (!damage.read_intact(space, address, into, size))
		return false;
	for (size_t i = 0; i < count; i++) {
		uint64_t at = address + i * sizeof(*words);
		uint64_t chance = mix(at + mix(damage.round));

		if (chance % rarity == 0)
			words[i] = damaged_word(words, count, i, at,
						chance / rarity);
	}
	return true;
}

static bool count_and_format(struct census_target *target)
{
	bool holders = runtimes[target->plan.runtime]->census.finds_holders;
	struct terminal terminal = { .columns = 80 };
	struct census census = { 0 };
	struct text text = { 0 };
	struct problem problem;
	bool counted = !census_target_count(target, holders, &census, &problem);

	if (counted) {
		census_rank(&census);
		census_add_text(&text, &terminal, &census);
		censuses_add_json(&text, &census, 1);
	}
	for (const char *at = text_string(&text); *at; at++)
		if ((unsigned char)*at < ' ' && *at != '\n')
			abort();
	census_free(&census);
	text_free(&text);
	return counted;
}

int main(int argc, char **argv)
{
	struct census_target target;
	struct analyser analyser;
	struct problem problem = { "give a PID and a number of rounds" };
	int counted = 0;

	if (argc != 3 || analyser_start(&analyser, 0, &problem) ||
	    census_target_open(&target, (uint32_t)strtoul(argv[1], NULL, 10),
			       &analyser, &problem)) {
		log_line("%s", problem.text);
		return 1;
	}
	damage.read_intact = target.process.space.read;
	target.process.space.read = read_damaged;
	for (; damage.round < strtoul(argv[2], NULL, 10); damage.round++)
		counted += count_and_format(&target);
	printf("%d\n", counted);
	census_target_close(&target);
	analyser_stop(&analyser);
	return 0;
}
