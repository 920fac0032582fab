/* A hash table from 64-bit keys to 32-bit values, for the millions of lookups
 * of a census, where index.h is too slow. Its hash is seeded at random, so
 * whoever chooses the keys cannot make them collide. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* All zeroes is an empty one. */
struct number_map {
	struct number_slot *slots;
	size_t count;
	unsigned int bits; /* There are 2^bits slots. */
	uint64_t multiplier;
};

/* Returns 0 if the key is absent. */
uint32_t number_map_get(const struct number_map *map, uint64_t key);
/* The value must not be 0. */
void number_map_set(struct number_map *map, uint64_t key, uint32_t value);
void number_map_free(struct number_map *map);
