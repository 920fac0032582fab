#include "base/number_map.h"

#include <stdlib.h>

#include "base/memory.h"

#define FIRST_BITS 8

struct number_slot {
	uint64_t key;
	uint32_t value;
} __attribute__((packed));

static struct number_slot *slot_for(const struct number_map *map, uint64_t key)
{
	size_t mask = ((size_t)1 << map->bits) - 1;
	uint64_t mixed = key * map->multiplier;
	/* One multiplication spreads evenly spaced addresses badly for some
	 * multipliers. */
	size_t at = (mixed ^ mixed >> 32) * map->multiplier >> (64 - map->bits);

	while (map->slots[at].value && map->slots[at].key != key)
		at = (at + 1) & mask;
	return &map->slots[at];
}

static void grow(struct number_map *map)
{
	struct number_map old = *map;

	map->bits = old.slots ? old.bits + 1 : FIRST_BITS;
	map->slots = xcalloc((size_t)1 << map->bits, sizeof(*map->slots));
	arc4random_buf(&map->multiplier, sizeof(map->multiplier));
	map->multiplier |= 1;
	for (size_t i = 0; old.slots && i < (size_t)1 << old.bits; i++)
		if (old.slots[i].value)
			*slot_for(map, old.slots[i].key) = old.slots[i];
	free(old.slots);
}

uint32_t number_map_get(const struct number_map *map, uint64_t key)
{
	return map->slots ? slot_for(map, key)->value : 0;
}

void number_map_set(struct number_map *map, uint64_t key, uint32_t value)
{
	struct number_slot *slot;

	if (!map->slots || 2 * map->count >= (size_t)1 << map->bits)
		grow(map);
	slot = slot_for(map, key);
	map->count += !slot->value;
	*slot = (struct number_slot){ key, value };
}

void number_map_free(struct number_map *map)
{
	free(map->slots);
	*map = (struct number_map){ 0 };
}
